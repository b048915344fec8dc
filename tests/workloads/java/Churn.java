import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongUnaryOperator;

/**
 * Loads, compiles, deoptimizes and unloads classes without pause: java Churn SECONDS PERIOD, with a
 * full collection after every PERIOD generations.
 *
 * Each generation is a copy of the G000000 classes under its own number, so its code and methods
 * are likely to land exactly where an earlier one's were. Generation n is called by lane n % 7 and
 * by nothing else, which gives a stale name away.
 */
public class Churn {
    static final AtomicInteger generations = new AtomicInteger();
    static volatile long sink;

    static class Loader extends ClassLoader {
        final String prefix;

        Loader(String prefix) { this.prefix = prefix; }

        @Override
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            try {
                byte[] code = Files.readAllBytes(Paths.get(System.getProperty("java.class.path"),
                        name.replace(prefix, "G000000") + ".class"));
                code = new String(code, StandardCharsets.ISO_8859_1).replace("G000000", prefix)
                        .getBytes(StandardCharsets.ISO_8859_1);
                return defineClass(name, code, 0, code.length);
            } catch (java.io.IOException error) {
                throw new ClassNotFoundException(name, error);
            }
        }
    }

    static void lane0(LongUnaryOperator work, long n) { sink = work.applyAsLong(n); }
    static void lane1(LongUnaryOperator work, long n) { sink = work.applyAsLong(n); }
    static void lane2(LongUnaryOperator work, long n) { sink = work.applyAsLong(n); }
    static void lane3(LongUnaryOperator work, long n) { sink = work.applyAsLong(n); }
    static void lane4(LongUnaryOperator work, long n) { sink = work.applyAsLong(n); }
    static void lane5(LongUnaryOperator work, long n) { sink = work.applyAsLong(n); }
    static void lane6(LongUnaryOperator work, long n) { sink = work.applyAsLong(n); }

    static void generation(int number) throws Exception {
        String prefix = "G" + Integer.toString(1000000 + number).substring(1);
        LongUnaryOperator work = (LongUnaryOperator) new Loader(prefix).loadClass(prefix)
                .getConstructor().newInstance();
        for (long n = 0; n < 1000; n++) {
            switch (number % 7) {
                case 0: lane0(work, n); break;
                case 1: lane1(work, n); break;
                case 2: lane2(work, n); break;
                case 3: lane3(work, n); break;
                case 4: lane4(work, n); break;
                case 5: lane5(work, n); break;
                default: lane6(work, n);
            }
        }
    }

    static void churn(long end, int period) {
        try {
            while (System.nanoTime() < end) {
                int number = generations.incrementAndGet();
                generation(number);
                if (number % period == 0) System.gc();
            }
        } catch (Exception error) {
            throw new IllegalStateException(error);
        }
    }

    public static void main(String[] args) throws Exception {
        long end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
        int period = Integer.parseInt(args[1]);
        Thread second = new Thread(() -> churn(end, period), "second");
        second.start();
        churn(end, period);
        second.join();
        System.out.println("generations " + generations + " unloaded " + java.lang.management
                .ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount());
    }
}
