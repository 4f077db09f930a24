! The Fortran program of the capture tests, for 4 ranks. BINDING is 77 for mpif.h, 90 for mpi and 8 for mpi_f08.
! Each rank prints "sender,receiver,bytes" for each block that it receives.
program exchanges
#if BINDING == 8
    use mpi_f08
    implicit none
    type(MPI_Comm) :: backwards
#elif BINDING == 90
    use mpi
    implicit none
    integer :: backwards
#else
    implicit none
    include 'mpif.h'
    integer :: backwards
#endif
    integer :: world, me, peer, error, sends(0:3), receives(0:3), places(0:3)
    double precision :: out(0:63), in(0:63)

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, world, error)
    call MPI_Comm_split(MPI_COMM_WORLD, 0, -world, backwards, error)
    me = 3 - world
    do peer = 0, 3
        sends(peer) = 1 + me + 3 * peer
        receives(peer) = 1 + peer + 3 * me
        places(peer) = 16 * peer
    end do
    out = world + 1
    in = 0
    call MPI_Alltoallv(out, sends, places, MPI_DOUBLE_PRECISION, in, receives, places, MPI_DOUBLE_PRECISION, backwards, error)
    call report()
    call MPI_Barrier(MPI_COMM_WORLD, error)
    in = 0
    in(0:19) = world + 1
    call MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INTEGER, in, 5, MPI_DOUBLE_PRECISION, MPI_COMM_WORLD, error)
    call report()
    call MPI_Finalize(error)
contains
    subroutine report()
        do peer = 0, 3
            print '(i0, ",", i0, ",", i0)', peer, world, 8 * count(nint(in) == peer + 1)
        end do
    end subroutine
end program
