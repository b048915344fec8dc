import java.util.function.LongUnaryOperator;

/** What Churn copies. Late is loaded part of the way through, under compiled frames. */
public class G000000 implements LongUnaryOperator {
    static class Early { long mix(long x) { return x * 6364136223846793005L + 1; } }
    static class Late extends Early { long mix(long x) { return x * 6364136223846793005L + 3; } }

    Early mixer = new Early();

    public long applyAsLong(long n) { return outer(n) + outer(n + 1); }

    long outer(long n) { return mixer.mix(inner(n)); }

    long inner(long n) {
        if (n == 800) change();
        for (long i = 0; i < 100; i++) n = mixer.mix(n);
        return n;
    }

    void change() {
        try {
            mixer = (Early) Class.forName("G000000$Late").getDeclaredConstructor().newInstance();
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
    }
}
