! A module procedure whose OpenMP region calls the hot one.
module physics
  implicit none
  integer(8), volatile :: sink = 0
contains
  subroutine relax()
    integer :: i
    do i = 1, 200000000; sink = ieor(sink, int(i, 8)); end do
  end subroutine

  subroutine step()
    !$omp parallel num_threads(1)
    call relax()
    !$omp end parallel
  end subroutine
end module

subroutine advance()
  use physics
  call step()
end subroutine

program simulation
  call advance()
end program
