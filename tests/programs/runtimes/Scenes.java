import java.io.*;
import java.lang.reflect.Method;
import java.nio.file.*;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntUnaryOperator;

/** Scenes SCENE SECONDS: what the tests of Java frames record. It is Java 8. */
public class Scenes {
    static int sink;
    static volatile boolean parks;
    static double seconds;
    static final int[] NUMBERS = new int[256];
    static final Object LOCK = new Object(), MONITOR = new Object();
    static Object kept;

    /** Of the processor, for this thread, so that a busy machine gives as many samples. */
    static long usedNanoseconds() {
        try (BufferedReader in = new BufferedReader(new FileReader("/proc/thread-self/schedstat"))) {
            return Long.parseLong(in.readLine().split(" ")[0]);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    static boolean hasTime() {
        return usedNanoseconds() < seconds * 1e9;
    }

    interface Shape { int area(int x); }
    static class A implements Shape { public int area(int x) { return x + 1; } }
    static class B implements Shape { public int area(int x) { return x ^ 5; } }
    static class C implements Shape { public int area(int x) { return x * 7; } }
    static final Shape[] SHAPES = { new A(), new B(), new C() };

    static void leaf(int i, long[][] unused, String text) {
        sink += SHAPES[i % 3].area(i);
        System.arraycopy(NUMBERS, 0, NUMBERS, 128, i & 127);
        kept = new int[4];
    }

    static void middle(int i) {
        leaf(i, null, "");
    }

    static void outer() {
        while (hasTime())
            for (int i = 0; i < 100_000; i++) middle(i);
    }

    static native void throughC();

    static void calledBack() {
        if (parks) LockSupport.park();
        else outer();
    }

    static void 𠀀größe() {
        outer();
    }

    /** Each yield leaves the outer frames on the heap, to come back when they are returned to. */
    static void descend(int depth) {
        if (depth > 0) {
            descend(depth - 1);
            return;
        }
        Thread.yield();
        for (int i = 0; i < 100_000; i++) middle(i);
    }

    static void virtual() throws Exception {
        Runnable task = () -> { while (hasTime()) descend(20); };
        ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task)).join();
    }

    /** Copies of this class, with other digits, are loaded and unloaded. */
    public static class Work00000 implements IntUnaryOperator {
        public int applyAsInt(int x) {
            for (int i = 0; i < 200; i++) x = x * 31 + i;
            return x;
        }
    }

    static class Loader extends ClassLoader {
        IntUnaryOperator copy(byte[] original, String digits) throws Exception {
            byte[] bytes = new String(original, "ISO-8859-1").replace("Scenes$Work00000", "Copies$Work" + digits)
                .getBytes("ISO-8859-1");
            return (IntUnaryOperator) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
        }
    }

    static void repeat(IntUnaryOperator work, long nanoseconds) {
        for (long end = usedNanoseconds() + nanoseconds; usedNanoseconds() < end;)
            for (int i = 0; i < 500; i++) sink = work.applyAsInt(sink);
    }

    static void run1(IntUnaryOperator work, long time) { repeat(work, time); }
    static void run2(IntUnaryOperator work, long time) { repeat(work, time); }
    static void run3(IntUnaryOperator work, long time) { repeat(work, time); }
    static void run4(IntUnaryOperator work, long time) { repeat(work, time); }
    static void run5(IntUnaryOperator work, long time) { repeat(work, time); }

    /** Only runN calls the copies whose number begins with N. Most are gone before their samples are read. */
    static void churn() throws Exception {
        byte[] original = Files.readAllBytes(Paths.get(System.getProperty("java.class.path"), "Scenes$Work00000.class"));
        for (int i = 0; hasTime(); i++) {
            Method run = Scenes.class.getDeclaredMethod("run" + (1 + i % 5), IntUnaryOperator.class, long.class);
            String digits = Integer.toString(10_000 * (1 + i % 5) + i);
            run.invoke(null, new Loader().copy(original, digits), i % 32 == 8 ? 300_000_000 : 4_000_000);
            System.gc();
        }
    }

    static class Base { void pause(int how) throws Exception { Scenes.pause(how); } }
    static class Late extends Base { void pause(int how) { } }
    static Base base = new Base();

    static void pause(int how) throws Exception {
        if (how == 1)
            Thread.sleep(parks ? 600_000 : 0);
        if (how == 2)
            synchronized (LOCK) { sink += 2; }
        if (how == 3 && parks)
            synchronized (MONITOR) { MONITOR.wait(); }
    }

    static void inlined(int how) throws Exception {
        sink += 2;


        // A long step between two lines has another form in the JVM's table.





        pause(how);
    }

    static void compiled(int how) throws Exception {
        if (how == 4) base.pause(1);
        else inlined(how);
    }

    static void sleeper(String name, int how) {
        new Thread(name) {
            public void run() {
                try {
                    if (how == 0) throughC();
                    else compiled(how);
                } catch (Exception error) {
                    throw new IllegalStateException(error);
                }
            }
        }.start();
    }

    /** Threads that stay in compiled, inlined, deoptimized and native frames. */
    static void sleepers() throws Exception {
        for (int i = 0; i < 1000; i++) compiled(1 + i % 4);
        parks = true;
        synchronized (LOCK) {
            String[] names = { "in-jni", "in-sleep", "in-lock", "in-wait", "in-deoptimized" };
            for (int how = 0; how < names.length; how++) sleeper(names[how], how);
            for (Thread thread : Thread.getAllStackTraces().keySet())
                while (thread.getName().startsWith("in-") && thread.getState() == Thread.State.RUNNABLE)
                    Thread.sleep(10);
            kept = Class.forName("Scenes$Late").getDeclaredConstructor().newInstance();
            new File("ready").createNewFile();
            Thread.sleep(600_000);
        }
    }

    static void deep(int depth) {
        if (depth > 0) deep(depth - 1);
        else for (int i = 0; i < 1000; i++) middle(i);
    }

    static Object cast = "";
    static int castCount;

    // Asking for interfaces in turn defeats the JVM's memory of the last one.
    static void castOften() {
        for (int i = 0; i < 10000; i++) {
            if (cast instanceof Comparable) castCount++;
            if (cast instanceof CharSequence) castCount++;
        }
    }

    public static void main(String[] arguments) throws Exception {
        String library = System.getProperty("library");
        if (library != null) System.load(library);
        seconds = Double.parseDouble(arguments[1]);
        switch (arguments[0]) {
            case "chain": outer(); break;
            case "jni": throughC(); break;
            case "text": 𠀀größe(); break;
            case "virtual": virtual(); break;
            case "churn": churn(); break;
            case "sleepers": sleepers(); break;
            case "deep": while (hasTime()) for (int i = 0; i < 100; i++) deep(46); break;
            case "casts": while (hasTime()) castOften(); break;
            default: throw new IllegalArgumentException(arguments[0]);
        }
    }
}
