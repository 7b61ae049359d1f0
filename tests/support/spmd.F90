! A ring in Fortran, through the module that MPI_MODULE names. It prints a sum.
program ring
  use MPI_MODULE
  implicit none
  integer :: rank, ranks, step, error, sent(100), received(100), total
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  sent = rank + 1
  do step = 1, 50
    call MPI_Sendrecv(sent, 100, MPI_INTEGER, mod(rank + 1, ranks), 0, received, 100, MPI_INTEGER, &
                      mod(rank + ranks - 1, ranks), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    sent = received + 1
    call MPI_Barrier(MPI_COMM_WORLD, error)
  end do
  call MPI_Allreduce(sent(1), total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  if (rank == 0) print '(I0)', total
  call MPI_Finalize(error)
end program
