/* Usage: uneven_ranks [RANK_THAT_DIES]. Rank 2 has more work, which the others wait for. */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>

#include "tests/e2e/workloads/burn.h"

__attribute__((noinline)) static void solve(void)
{
    BURN(0.05);
}

__attribute__((noinline)) static void refine_mesh(void)
{
    BURN(0.25);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    solve();
    if (argc > 1 && rank == strtol(argv[1], NULL, 10))
        raise(SIGKILL);
    if (rank == 2)
        refine_mesh();
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
