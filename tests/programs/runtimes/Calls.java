/** Names a compiled thread that makes every kind of call for ever, while safepoints come and go. */
public class Calls {
    interface Shape { int area(int x); }
    abstract static class Base implements Shape { abstract int edge(int x); }
    static class A extends Base { public int area(int x) { return x + 1; } int edge(int x) { return x * 3; } }
    static class B extends Base { public int area(int x) { return x ^ 5; } int edge(int x) { return x - 2; } }
    static class C extends Base { public int area(int x) { return x * 7; } int edge(int x) { return x >> 1; } }

    static final Base[] BASES = { new A(), new B(), new C() };
    static final Shape[] SHAPES = BASES;
    static final int[] NUMBERS = new int[64];
    static int sink;
    static volatile int batches;

    static void leaf(int count) {
        for (int i = 0; i < count; i++) sink = sink * 31 + i;
    }

    static void vectors() {
        for (int i = 0; i < NUMBERS.length; i++) NUMBERS[i] += i;
    }

    static void copy() {
        System.arraycopy(NUMBERS, 0, NUMBERS, 32, sink & 15);
    }

    static void middle(int i) {
        leaf(2);
        sink += SHAPES[i % 3].area(i) + BASES[i % 3].edge(i) + BASES[0].edge(i);
        if (i % 8 == 0) vectors();
        copy();
    }

    static void batch() {
        for (int i = 0; i < 100; i++) middle(i);
    }

    public static void main(String[] arguments) throws Exception {
        Thread worker = new Thread(() -> {
            for (;; batches++) batch();
        }, "worker");
        worker.start();
        while (batches < 200_000) Thread.sleep(10);
        System.out.println("worker");
        for (;; Thread.sleep(200)) worker.getStackTrace();
    }
}
