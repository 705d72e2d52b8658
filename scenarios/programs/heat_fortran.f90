! heat.c in Fortran, with the calls in the order of VeloC's guide. The two give the same answer, and each
! resumes from the other's checkpoints.
!
! Usage: heat_fortran CONFIG SIDE STEPS CHECKPOINT_EVERY SECONDS_PER_STEP
program heat_fortran
  use, intrinsic :: iso_c_binding, only: c_int
  use, intrinsic :: iso_fortran_env, only: error_unit, int64, real64
  use mpi
  use VELOC
  implicit none

  interface
    subroutine usleep(microseconds) bind(c)
      import
      integer(c_int), value :: microseconds
    end subroutine
  end interface

  real(real64), parameter :: hot_edge = 100, diffusion = 0.2_real64

  ! This rank's rows, inside a border that holds the plate's edges and the neighbours' nearest rows.
  real(real64), allocatable, target :: cells(:, :)
  integer, target :: step = 0
  integer :: rank, ranks, side, first_row, rows, steps, every, microseconds, version, err
  character(4096) :: config

  call MPI_Init(err)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, err)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, err)
  call read_arguments()
  call make_strip()

  call VELOC_Init(MPI_COMM_WORLD, config, err)
  call require(err == VELOC_SCES, 'cannot set up checkpoints')
  call VELOC_Mem_protect(0, step, err)
  call VELOC_Mem_protect(1, cells, err)
  call VELOC_Restart_test('heat', 0, version)
  if (version > 0) call restart()

  do while (step < steps)
    call exchange_borders()
    call diffuse()
    call usleep(microseconds)
    step = step + 1
    if (mod(step, every) == 0 .and. step < steps) call checkpoint()
  end do
  call print_answer()

  call VELOC_Finalize(0, err)
  deallocate (cells)
  call MPI_Finalize(err)

contains

  subroutine require(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    write (error_unit, '(2a)') 'heat_fortran: ', what
    call MPI_Abort(MPI_COMM_WORLD, 2, err)
  end subroutine

  real(real64) function number(position, least, most)
    integer, intent(in) :: position, least, most
    character(64) :: text
    integer :: status
    number = -1
    call get_command_argument(position, text)
    read (text, *, iostat=status) number
    call require(status == 0 .and. number >= least .and. number <= most, 'an argument is not a number in its range')
  end function

  subroutine read_arguments()
    call require(command_argument_count() == 5, &
                 'usage: heat_fortran CONFIG SIDE STEPS CHECKPOINT_EVERY SECONDS_PER_STEP')
    call get_command_argument(1, config)
    side = int(number(2, 1, 10**9))
    steps = int(number(3, 0, 10**9))
    every = int(number(4, 1, 10**9))
    microseconds = nint(number(5, 0, 2000) * 1e6_real64)
  end subroutine

  subroutine make_strip()
    call require(side >= ranks, 'there are more ranks than rows')
    first_row = int(int(side, int64) * rank / ranks)
    rows = int(int(side, int64) * (rank + 1) / ranks) - first_row
    allocate (cells(0:side + 1, 0:rows + 1), source=0.0_real64)
    if (rank == 0) cells(1:side, 0) = hot_edge
  end subroutine

  subroutine restart()
    integer :: success
    call VELOC_Restart_begin('heat', version, err)
    if (err == VELOC_SCES) call VELOC_Recover_mem(err)
    success = merge(1, 0, err == VELOC_SCES)
    call VELOC_Restart_end(success, err)
    call require(success == 1 .and. err == VELOC_SCES, 'cannot restart')
    if (rank == 0) print '(a, i0)', 'resumed at step ', step
  end subroutine

  subroutine checkpoint()
    call VELOC_Checkpoint_wait(err)
    call VELOC_Checkpoint_begin('heat', step, err)
    if (err == VELOC_SCES) call VELOC_Checkpoint_mem(err)
    call VELOC_Checkpoint_end(merge(1, 0, err == VELOC_SCES), err)
    call require(err == VELOC_SCES, 'cannot checkpoint')
  end subroutine

  subroutine exchange_borders()
    integer :: above, below, requests(4)
    above = merge(rank - 1, MPI_PROC_NULL, rank > 0)
    below = merge(rank + 1, MPI_PROC_NULL, rank < ranks - 1)
    call MPI_Irecv(cells(0, 0), side + 2, MPI_REAL8, above, 0, MPI_COMM_WORLD, requests(1), err)
    call MPI_Irecv(cells(0, rows + 1), side + 2, MPI_REAL8, below, 0, MPI_COMM_WORLD, requests(2), err)
    call MPI_Isend(cells(0, 1), side + 2, MPI_REAL8, above, 0, MPI_COMM_WORLD, requests(3), err)
    call MPI_Isend(cells(0, rows), side + 2, MPI_REAL8, below, 0, MPI_COMM_WORLD, requests(4), err)
    call MPI_Waitall(4, requests, MPI_STATUSES_IGNORE, err)
  end subroutine

  ! The brackets fix the order of the sum.
  subroutine diffuse()
    cells(1:side, 1:rows) = cells(1:side, 1:rows) + diffusion * ( &
      (((cells(1:side, 0:rows - 1) + cells(1:side, 2:rows + 1)) + cells(0:side - 1, 1:rows)) &
       + cells(2:side + 1, 1:rows)) - 4 * cells(1:side, 1:rows))
  end subroutine

  ! Sums of integers, unlike sums of reals, do not depend on how the rows are shared out.
  subroutine print_answer()
    integer, parameter :: wide = selected_int_kind(38), nanodegrees = 1, digest = 2
    integer(wide), parameter :: modulus = 2_wide**64
    integer(wide) :: sums(2), position
    integer :: row, x
    character(32) :: mean
    sums = 0
    do row = 1, rows
      do x = 1, side
        position = int(first_row + row, wide) * side + x
        sums(nanodegrees) = sums(nanodegrees) + int(cells(x, row) * 1e9_real64, wide)
        sums(digest) = modulo(sums(digest) + transfer(cells(x, row), 0_int64) * (2 * position + 1), modulus)
      end do
    end do
    call MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_INTEGER16, MPI_SUM, MPI_COMM_WORLD, err)
    write (mean, '(f32.9)') real(sums(nanodegrees), real64) / 1e9_real64 / side / side
    if (rank == 0) print '(3a, z16.16)', 'mean temperature ', trim(adjustl(mean)), ', digest ', &
      modulo(sums(digest), modulus)
  end subroutine

end program
