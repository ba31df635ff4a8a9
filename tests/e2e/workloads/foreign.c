/* The native side of Foreign.java. */
static volatile unsigned long sink;

void foreign_work(int steps)
{
    for (int i = 0; i < steps; i++)
        sink = sink * 3 + 1;
}

void foreign_call_back(void (*callback)(int steps), int steps)
{
    callback(steps);
    sink++; /* no tail call */
}
