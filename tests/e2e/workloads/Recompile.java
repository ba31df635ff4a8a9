import javax.tools.ToolProvider;

/** Usage: Recompile SECONDS JAVAC-ARGUMENT... Compiles again and again, and at least twice. */
public class Recompile {
    public static void main(String[] arguments) {
        long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
        String[] options = java.util.Arrays.copyOfRange(arguments, 1, arguments.length);
        boolean isLast = false;
        for (int count = 1; !isLast; count++) {
            if (ToolProvider.getSystemJavaCompiler().run(null, null, null, options) != 0) {
                System.exit(1);
            }
            isLast = count > 1 && System.nanoTime() - end >= 0;
            System.out.println("compiled " + count);
        }
    }
}
