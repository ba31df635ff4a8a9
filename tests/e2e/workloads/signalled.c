/* A thread waits 0.3 s for a condition, and then as long for the mutex that goes with it. */
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;

static void *produce(void *unused)
{
    pthread_mutex_lock(&queue_lock);
    usleep(300000);
    pthread_cond_signal(&has_work);
    usleep(300000);
    pthread_mutex_unlock(&queue_lock);
    return unused;
}

int main(void)
{
    pthread_t producer;
    pthread_mutex_lock(&queue_lock);
    pthread_create(&producer, NULL, produce, NULL);
    pthread_cond_wait(&has_work, &queue_lock);
    return pthread_join(producer, NULL);
}
