// A known call chain in JIT code. Run it with -XX:-Inline.
public class Chain {
    static int inner(int n) {
        int sum = 0;
        for (int i = 0; i < n; i++) sum += i ^ sum;
        return sum;
    }

    static int middle(int n) {
        return inner(n) + 1;
    }

    static int outer(int n) {
        return middle(n) + 1;
    }

    public static void main(String[] arguments) {
        int sum = 0;
        for (int i = 0; i < 50000; i++) sum += outer(5000);
        System.out.println(sum);
    }
}
