/* Moves bytes in several ways, and prints for each: function, direction, bytes, file. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

enum {
    LARGE = 4 << 20,
    HEADER = 12,
    BODY = 2000,
    RECORDS = 20000,
    BRIEF_FILES = 300,
};

static char data[LARGE];
static int port;

static long checked(long result)
{
    if (result < 0) {
        perror("transfers");
        exit(1);
    }
    return result;
}

static int create(const char *name)
{
    return checked(open(name, O_RDWR | O_CREAT | O_TRUNC, 0600));
}

#define MOVE(call) (total += checked(call))
#define TELL(direction, file) printf("%s %s %ld %s\n", __func__, direction, total, file)

KEPT static void write_large(int fd)
{
    long total = 0;
    for (int i = 0; i < 3; i++)
        MOVE(write(fd, data, LARGE));
    TELL("written", "large");
}

KEPT static void read_large(int fd)
{
    long total = 0;
    for (int i = 0; i < 2; i++)
        MOVE(pread(fd, data, LARGE, 0));
    TELL("read", "large");
}

KEPT static void copy(int from, int to)
{
    long total = 0;
    MOVE(sendfile(to, from, &(off_t){0}, LARGE));
    TELL("read", "large");
    TELL("written", "copy");
}

KEPT static long write_header(int fd)
{
    return checked(write(fd, data, HEADER));
}

KEPT static long write_body(int fd)
{
    return checked(write(fd, data, BODY));
}

KEPT static void write_records(int fd)
{
    long headers = 0, bodies = 0;
    for (int i = 0; i < RECORDS; i++) {
        headers += write_header(fd);
        bodies += write_body(fd);
    }
    printf("write_header written %ld records\nwrite_body written %ld records\n", headers, bodies);
}

KEPT static void *receive(void *listener)
{
    int fd = checked(accept(*(int *)listener, NULL, NULL));
    long total = 0;
    while (checked(recv(fd, data, 1, MSG_PEEK)))
        MOVE(recv(fd, data, 1000, 0));
    printf("%s read %ld tcp from 127.0.0.1 to port %d\n", __func__, total, port);
    return NULL;
}

KEPT static void transmit(int fd)
{
    long total = 0;
    for (int i = 0; i < RECORDS; i++)
        MOVE(send(fd, data, 100, 0));
    printf("%s written %ld tcp to 127.0.0.1:%d\n", __func__, total, port);
}

static void talk(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0), fd = socket(AF_INET, SOCK_STREAM, 0);
    checked(bind(listener, &address, sizeof(address)));
    checked(listen(listener, 1));
    checked(getsockname(listener, &address, &(socklen_t){sizeof(address)}));
    port = ntohs(address.sin_port);
    pthread_t receiver;
    pthread_create(&receiver, NULL, receive, &listener);
    checked(connect(fd, &address, sizeof(address)));
    transmit(fd);
    shutdown(fd, SHUT_WR);
    pthread_join(receiver, NULL);
}

/* File N gets N bytes. The first stays open; the rest share a descriptor, which ends as `decoy`. */
KEPT static void write_brief_files(void)
{
    for (int size = 1; size <= BRIEF_FILES; size++) {
        char name[32];
        snprintf(name, sizeof(name), "brief-%d", size);
        int fd = create(name);
        checked(write(fd, data, size));
        if (size % 30 == 0)
            usleep(5000);
        if (size > 1)
            close(fd);
    }
    create("decoy");
}

/* Starts once the file `go` exists, and keeps its files open until it is ended. */
int main(void)
{
    puts("ready");
    fflush(stdout);
    while (access("go", F_OK) != 0)
        usleep(10000);
    int large = create("large");
    write_large(large);
    read_large(large);
    copy(large, create("copy"));
    write_records(create("records"));
    talk();
    write_brief_files();
    puts("done");
    fflush(stdout);
    pause();
}
