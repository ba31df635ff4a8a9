#include "collector/waits/patterns.h"

#include "common/text.h"

#define CONCURRENT "java.util.concurrent."

static const struct wait_pattern java_methods[] = {
    /* Where a pool's thread or an event loop waits for work. */
    {CONCURRENT "ThreadPoolExecutor.getTask", WAIT_IDLE, NULL},
    {CONCURRENT "ForkJoinPool.awaitWork", WAIT_IDLE, NULL},
    {CONCURRENT "DelayScheduler.loop", WAIT_IDLE, NULL},
    {"java.util.TimerThread.mainLoop", WAIT_IDLE, NULL},
    {"java.lang.ref.Finalizer$FinalizerThread.run", WAIT_IDLE, NULL},
    {"java.lang.ref.Reference.", WAIT_IDLE, NULL},
    {"java.lang.ref.ReferenceQueue.remove", WAIT_IDLE, NULL},
    {"java.lang.ProcessHandleImpl.waitForProcessExit0", WAIT_IDLE, NULL},
    {"java.lang.UNIXProcess.waitForProcessExit", WAIT_IDLE, NULL},
    {"java.lang.VirtualThread.takeVirtualThreadListToUnblock", WAIT_IDLE, NULL},
    {"sun.nio.ch.Poller.", WAIT_IDLE, NULL},
    {"sun.nio.ch.EPollPort$EventHandlerTask.poll", WAIT_IDLE, NULL},
    {"sun.net.httpserver.ServerImpl$Dispatcher.run", WAIT_IDLE, NULL},
    {"jdk.internal.net.http.HttpClientImpl$SelectorManager.run", WAIT_IDLE, NULL},
    {"org.apache.tomcat.util.threads.TaskQueue.", WAIT_IDLE, NULL},
    {"org.apache.tomcat.util.net.NioEndpoint$Poller.run", WAIT_IDLE, NULL},
    {"org.apache.tomcat.util.net.NioEndpoint.serverSocketAccept", WAIT_IDLE, NULL},
    {"org.eclipse.jetty.util.BlockingArrayQueue.poll", WAIT_IDLE, NULL},
    {"org.eclipse.jetty.util.thread.ReservedThreadExecutor$ReservedThread.", WAIT_IDLE, NULL},
    {"org.eclipse.jetty.io.ManagedSelector.nioSelect", WAIT_IDLE, NULL},
    {"io.netty.channel.nio.SelectedSelectionKeySetSelector.select", WAIT_IDLE, NULL},
    {"io.netty.channel.nio.NioEventLoop.select", WAIT_IDLE, NULL},
    {"io.netty.channel.epoll.Native.epollWait", WAIT_IDLE, NULL},
    {"io.netty.util.concurrent.SingleThreadEventExecutor.takeTask", WAIT_IDLE, NULL},
    {"kotlinx.coroutines.scheduling.CoroutineScheduler$Worker.park", WAIT_IDLE, NULL},

    {"java.lang.Thread.sleep", WAIT_SLEEP, NULL},
    {"java.lang.Thread.join", WAIT_OTHER, "Thread.join"},
    {CONCURRENT "locks.ReentrantLock.", WAIT_LOCK, CONCURRENT "locks.ReentrantLock"},
    {CONCURRENT "locks.ReentrantReadWriteLock$", WAIT_LOCK,
     CONCURRENT "locks.ReentrantReadWriteLock"},
    {CONCURRENT "locks.StampedLock.", WAIT_LOCK, CONCURRENT "locks.StampedLock"},
    {CONCURRENT "Semaphore.", WAIT_LOCK, CONCURRENT "Semaphore"},
};

static const char *const plumbing[] = {
    CONCURRENT,          "java.lang.Object.wait", "java.lang.System$",         "java.lang.ref.",
    "java.lang.Thread.", "sun.misc.Unsafe.",      "jdk.internal.misc.Unsafe.", "sun.nio.ch.",
};

static const struct wait_pattern symbols[] = {
    {"pthread_mutex_", WAIT_LOCK, "pthread_mutex"},
    {"pthread_rwlock_", WAIT_LOCK, "pthread_rwlock"},
    {"pthread_cond_", WAIT_OTHER, "pthread_cond"},
    {"pthread_barrier_", WAIT_OTHER, "pthread_barrier"},
    {"pthread_join", WAIT_OTHER, "pthread_join"},
    {"sem_", WAIT_LOCK, "semaphore"},
    {"lll_lock_wait_private", WAIT_LOCK, "libc lock"},
    {"omp_set_", WAIT_LOCK, "OpenMP lock"},
    {"kmpc_critical", WAIT_LOCK, "OpenMP lock"},
    {"kmp_fork_barrier", WAIT_IDLE, NULL},
    {"kmp_join_", WAIT_LOCK, "OpenMP barrier"},
    {"kmpc_barrier", WAIT_LOCK, "OpenMP barrier"},
    {"ZN20SafepointSynchronize5block", WAIT_OTHER, "JVM safepoint"},
    {"ZN18SafepointMechanism", WAIT_OTHER, "JVM safepoint"},
    {"ZN8VMThread7execute", WAIT_OTHER, "JVM safepoint"},
    {"ZN13ObjectMonitor5enter", WAIT_LOCK, "Java monitor"},
    {"ZN13ObjectMonitor4wait", WAIT_OTHER, "Java monitor"},
};

static const struct wait_pattern *find(const struct wait_pattern *patterns, size_t count,
                                       const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (text_starts_with(name, patterns[i].prefix))
            return &patterns[i];
    return NULL;
}

const struct wait_pattern *pattern_of_java_method(const char *name)
{
    return find(java_methods, COUNT_OF(java_methods), name);
}

const struct wait_pattern *pattern_of_symbol(const char *symbol)
{
    return find(symbols, COUNT_OF(symbols), symbol + strspn(symbol, "_"));
}

bool java_method_is_plumbing(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(plumbing); i++)
        if (text_starts_with(name, plumbing[i]))
            return true;
    return false;
}
