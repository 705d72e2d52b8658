! VeloC's calls in Fortran. Each does what the C call of its name does (see veloc.h), and leaves the result in
! its last argument. Trailing blanks are no part of a name.
module VELOC
  use, intrinsic :: iso_c_binding, only: c_char, c_int, c_null_char, c_ptr
  implicit none
  private

  integer, parameter, public :: VELOC_SUCCESS = 0, VELOC_FAILURE = -1, VELOC_SCES = VELOC_SUCCESS

  public :: VELOC_Init, VELOC_Finalize, VELOC_Mem_protect, VELOC_Mem_unprotect
  public :: VELOC_Checkpoint_wait, VELOC_Checkpoint_begin, VELOC_Checkpoint_mem, VELOC_Checkpoint_end
  public :: VELOC_Restart_test, VELOC_Restart_begin, VELOC_Recover_mem, VELOC_Restart_end
  public :: VELOC_Checkpoint, VELOC_Restart

  ! `success` is an integer or a logical.
  interface VELOC_Checkpoint_end
    module procedure checkpoint_end, checkpoint_end_if
  end interface
  interface VELOC_Restart_end
    module procedure restart_end, restart_end_if
  end interface

  interface
    ! With intent(inout), the compiler refuses an expression, which would be a temporary.
    subroutine VELOC_Mem_protect(id, x, err) bind(c, name='doppel_fortran_protect')
      import
      integer(c_int), intent(in) :: id
      type(*), dimension(..), target, intent(inout) :: x
      integer(c_int), intent(out) :: err
    end subroutine

    type(c_ptr) function c_comm(comm) bind(c, name='PMPI_Comm_fromint')
      import
      integer(c_int), value :: comm
    end function

    integer(c_int) function c_init(comm, cfg_file) bind(c, name='VELOC_Init')
      import
      type(c_ptr), value :: comm
      character(kind=c_char), intent(in) :: cfg_file(*)
    end function

    integer(c_int) function c_finalize(drain) bind(c, name='VELOC_Finalize')
      import
      integer(c_int), value :: drain
    end function

    integer(c_int) function c_mem_unprotect(id) bind(c, name='VELOC_Mem_unprotect')
      import
      integer(c_int), value :: id
    end function

    integer(c_int) function c_checkpoint_wait() bind(c, name='VELOC_Checkpoint_wait')
      import
    end function

    integer(c_int) function c_checkpoint_begin(name, version) bind(c, name='VELOC_Checkpoint_begin')
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: version
    end function

    integer(c_int) function c_checkpoint_mem() bind(c, name='VELOC_Checkpoint_mem')
      import
    end function

    integer(c_int) function c_checkpoint_end(success) bind(c, name='VELOC_Checkpoint_end')
      import
      integer(c_int), value :: success
    end function

    integer(c_int) function c_checkpoint(name, version) bind(c, name='VELOC_Checkpoint')
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: version
    end function

    integer(c_int) function c_restart_test(name, version) bind(c, name='VELOC_Restart_test')
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: version
    end function

    integer(c_int) function c_restart_begin(name, version) bind(c, name='VELOC_Restart_begin')
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: version
    end function

    integer(c_int) function c_recover_mem() bind(c, name='VELOC_Recover_mem')
      import
    end function

    integer(c_int) function c_restart_end(success) bind(c, name='VELOC_Restart_end')
      import
      integer(c_int), value :: success
    end function

    integer(c_int) function c_restart(name, version) bind(c, name='VELOC_Restart')
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: version
    end function
  end interface

contains

  subroutine VELOC_Init(comm, cfg_file, err)
    integer, intent(in) :: comm
    character(*), intent(in) :: cfg_file
    integer, intent(out) :: err
    err = c_init(c_comm(comm), trim(cfg_file) // c_null_char)
  end subroutine

  subroutine VELOC_Finalize(drain, err)
    integer, intent(in) :: drain
    integer, intent(out) :: err
    err = c_finalize(drain)
  end subroutine

  subroutine VELOC_Mem_unprotect(id, err)
    integer, intent(in) :: id
    integer, intent(out) :: err
    err = c_mem_unprotect(id)
  end subroutine

  subroutine VELOC_Checkpoint_wait(err)
    integer, intent(out) :: err
    err = c_checkpoint_wait()
  end subroutine

  subroutine VELOC_Checkpoint_begin(name, version, err)
    character(*), intent(in) :: name
    integer, intent(in) :: version
    integer, intent(out) :: err
    err = c_checkpoint_begin(trim(name) // c_null_char, version)
  end subroutine

  subroutine VELOC_Checkpoint_mem(err)
    integer, intent(out) :: err
    err = c_checkpoint_mem()
  end subroutine

  subroutine checkpoint_end(success, err)
    integer, intent(in) :: success
    integer, intent(out) :: err
    err = c_checkpoint_end(success)
  end subroutine

  subroutine checkpoint_end_if(success, err)
    logical, intent(in) :: success
    integer, intent(out) :: err
    err = c_checkpoint_end(merge(1, 0, success))
  end subroutine

  subroutine VELOC_Checkpoint(name, version, err)
    character(*), intent(in) :: name
    integer, intent(in) :: version
    integer, intent(out) :: err
    err = c_checkpoint(trim(name) // c_null_char, version)
  end subroutine

  subroutine VELOC_Restart_test(name, version, found)
    character(*), intent(in) :: name
    integer, intent(in) :: version
    integer, intent(out) :: found
    found = c_restart_test(trim(name) // c_null_char, version)
  end subroutine

  subroutine VELOC_Restart_begin(name, version, err)
    character(*), intent(in) :: name
    integer, intent(in) :: version
    integer, intent(out) :: err
    err = c_restart_begin(trim(name) // c_null_char, version)
  end subroutine

  subroutine VELOC_Recover_mem(err)
    integer, intent(out) :: err
    err = c_recover_mem()
  end subroutine

  subroutine restart_end(success, err)
    integer, intent(in) :: success
    integer, intent(out) :: err
    err = c_restart_end(success)
  end subroutine

  subroutine restart_end_if(success, err)
    logical, intent(in) :: success
    integer, intent(out) :: err
    err = c_restart_end(merge(1, 0, success))
  end subroutine

  subroutine VELOC_Restart(name, version, err)
    character(*), intent(in) :: name
    integer, intent(in) :: version
    integer, intent(out) :: err
    err = c_restart(trim(name) // c_null_char, version)
  end subroutine

end module
