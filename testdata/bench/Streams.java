import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Keeps a JVM's compilers, collector and compiled code busy, for the seconds given. */
public class Streams {
    public static void main(String[] arguments) {
        long end = System.nanoTime() + (long) (1e9 * Double.parseDouble(arguments[0]));
        while (System.nanoTime() < end) {
            IntStream.range(0, 5000)
                    .mapToObj(n -> String.format("item%d", n * 7919 % 997))
                    .collect(Collectors.groupingBy(name -> name, TreeMap::new, Collectors.counting()));
        }
    }
}
