// Spends the given milliseconds of CPU time in Hot, under Caller.
using System;
using System.Runtime.CompilerServices;

namespace Garden;

static class Planted
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Hot(long sum)
    {
        for (int i = 0; i < 500000; i++)
            sum = sum * 31 + i;
        return sum;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Caller(long sum) => Hot(sum) + 1;

    static void Main(string[] arguments)
    {
        Console.WriteLine(Environment.ProcessId);
        var end = Environment.CpuUsage.TotalTime.TotalMilliseconds + int.Parse(arguments[0]);
        long sum = 0;
        while (Environment.CpuUsage.TotalTime.TotalMilliseconds < end)
            sum = Caller(sum);
    }
}
