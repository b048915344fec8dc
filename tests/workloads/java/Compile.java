import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import javax.tools.FileObject;
import javax.tools.ForwardingJavaFileManager;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileManager;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;

/**
 * A real program: java Compile SECONDS FOLDER [OPTION...] runs javac on a tree again and again, and
 * keeps no output. After each round it prints when that ended and the CPU time that it took.
 */
public class Compile {
    static class Discarding extends ForwardingJavaFileManager<JavaFileManager> {
        Discarding(JavaFileManager files) { super(files); }

        @Override
        public JavaFileObject getJavaFileForOutput(Location location, String name,
                JavaFileObject.Kind kind, FileObject sibling) {
            return new SimpleJavaFileObject(Paths.get(name).toUri(), kind) {
                @Override
                public OutputStream openOutputStream() { return new ByteArrayOutputStream(); }
            };
        }
    }

    public static void main(String[] args) throws Exception {
        long end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
        List<java.io.File> sources = Files.walk(Paths.get(args[1]))
                .filter(path -> path.toString().endsWith(".java")).map(Path::toFile)
                .collect(Collectors.toList());
        JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
        java.lang.management.ThreadMXBean clock =
                java.lang.management.ManagementFactory.getThreadMXBean();

        do {
            long start = clock.getCurrentThreadCpuTime();
            StandardJavaFileManager files = javac.getStandardFileManager(null, null, null);
            if (!javac.getTask(new java.io.StringWriter(), new Discarding(files), null,
                    Arrays.asList(args).subList(2, args.length), null,
                    files.getJavaFileObjectsFromFiles(sources)).call())
                throw new IllegalStateException("the tree doesn't compile");
            files.close();
            System.out.println(System.nanoTime() + " " + (clock.getCurrentThreadCpuTime() - start));
        } while (System.nanoTime() < end);
    }
}
