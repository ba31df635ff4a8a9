/** Lambdas [ANYTHING]: works in a lambda. With an argument, other lambdas are linked before it. */
public final class Lambdas {
    public static void main(String[] args) {
        if (args.length > 0) {
            Runnable[] earlier = {Thread::yield, System::lineSeparator, Thread::currentThread};
            for (Runnable lambda : earlier) {
                lambda.run();
            }
        }
        Runnable lambda = () -> Budget.burn(0.05);
        lambda.run();
    }
}
