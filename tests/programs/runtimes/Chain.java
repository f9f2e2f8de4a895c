/** A thread that spends a second of CPU time in one chain of methods. */
public class Chain {
    static long sink;

    static void leaf(int count) {
        for (int i = 0; i < count; i++) sink = sink * 31 + i;
    }

    static void middle() {
        leaf(4);
    }

    public static void main(String[] arguments) throws Exception {
        Thread worker = new Thread(() -> {
            for (int i = 0; i < 60_000_000; i++) middle();
        }, "worker");
        worker.start();
        worker.join();
    }
}
