/*
 * Starts a JVM on a stack that ends where a library begins, as the java launcher tends to, and
 * prints what becomes of that library's first page. Arguments: libjvm, a JVM option, the library.
 */
#include <dlfcn.h>
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <jni.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    STACK_SIZE = 1 << 20
};

static char *page;

static void await_absence(void)
{
    int fd = open("/proc/self/pagemap", O_RDONLY);
    for (uint64_t entry = UINT64_MAX; entry >> 63; usleep(10000))
        if (pread(fd, &entry, sizeof(entry), (off_t)((uintptr_t)page / PAGE * sizeof(entry))) < 0)
            err(1, "pagemap");
    close(fd);
}

static void *run_jvm(void *context)
{
    char **argv = context, before[PAGE];
    memcpy(before, page, PAGE);
    jint (*create)(JavaVM **, JNIEnv **, JavaVMInitArgs *) =
        dlsym(dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL), "JNI_CreateJavaVM");
    JavaVM *vm;
    JNIEnv *jni;
    JavaVMInitArgs options = {JNI_VERSION_1_8, 1, &(JavaVMOption){.optionString = argv[2]}, 0};
    if (!create || create(&vm, &jni, &options) != JNI_OK)
        errx(1, "no JVM");

    await_absence();
    printf("read again: %s\n", memcmp(before, page, PAGE) == 0 ? "same" : "changed");
    await_absence();
    if (mprotect(page, PAGE, PROT_READ | PROT_WRITE) != 0)
        err(1, "mprotect");
    page[EI_PAD] = 1;
    mprotect(page, PAGE, PROT_READ);
    usleep(600000); /* two rounds of the agent's thread */
    printf("written: %s\n", page[EI_PAD] ? "kept" : "lost");
    (*vm)->DestroyJavaVM(vm);
    return NULL;
}

int main(int argc, char **argv)
{
    Dl_info library;
    if (argc != 4 || !dladdr(dlsym(dlopen(argv[3], RTLD_NOW), "main"), &library))
        errx(1, "no library");
    page = library.dli_fbase;
    char *stack = mmap(page - STACK_SIZE, STACK_SIZE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (stack != page - STACK_SIZE)
        errx(1, "no room under the library");
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, STACK_SIZE);
    return pthread_create(&thread, &attributes, run_jvm, argv) || pthread_join(thread, NULL);
}
