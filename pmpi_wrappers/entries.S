// The exported MPI symbols. Each jumps through its slot, so it needs no prototype and the wrapper
// sees the application's own return address. At first a slot leads to weft_bind(index, site), which
// returns the address to go on to. weft_enter_binding does what begin_binding_call does.

.irp    name, weft_enter_bind, weft_enter_binding
        .globl  \name
        .hidden \name
        .type   \name, %function
.endr

#if defined(__x86_64__)

.macro body index
        mov     $\index, %r11d
        jmp     *weft_slots + 8 * \index(%rip)
.endm

        .text
weft_enter_binding:
        .cfi_startproc
        mov     weft_pending_symbol@gottpoff(%rip), %r10
        mov     %r11, %fs:(%r10)
        jmp     *weft_forwarder(%rip)
        .cfi_endproc

weft_enter_bind:
        .cfi_startproc
        .irp    register, rdi, rsi, rdx, rcx, r8, r9, rax
        push    %\register
        .cfi_adjust_cfa_offset 8
        .endr
        mov     %r11, %rdi
        mov     56(%rsp), %rsi
        call    weft_bind
        mov     %rax, %r11
        .irp    register, rax, r9, r8, rcx, rdx, rsi, rdi
        pop     %\register
        .cfi_adjust_cfa_offset -8
        .endr
        jmp     *%r11
        .cfi_endproc

        .globl  dlopen
        .type   dlopen, @function
dlopen: .cfi_startproc
        .irp    register, rdi, rsi, rax
        push    %\register
        .cfi_adjust_cfa_offset 8
        .endr
        mov     24(%rsp), %rdx
        call    weft_route_dlopen
        mov     %rax, %r11
        .irp    register, rax, rsi, rdi
        pop     %\register
        .cfi_adjust_cfa_offset -8
        .endr
        jmp     *%r11
        .cfi_endproc
        .size   dlopen, . - dlopen

#elif defined(__aarch64__)

.macro body index
        mov     x17, #\index
        adrp    x16, weft_slots + 8 * \index
        ldr     x16, [x16, #:lo12:weft_slots + 8 * \index]
        br      x16
.endm

        .text
weft_enter_binding:
        .cfi_startproc
        mrs     x9, tpidr_el0
        adrp    x16, :gottprel:weft_pending_symbol
        ldr     x16, [x16, #:gottprel_lo12:weft_pending_symbol]
        str     x17, [x9, x16]
        adrp    x16, weft_forwarder
        ldr     x16, [x16, #:lo12:weft_forwarder]
        br      x16
        .cfi_endproc

weft_enter_bind:
        .cfi_startproc
        stp     x29, x30, [sp, #-80]!
        .cfi_def_cfa_offset 80
        .cfi_offset x29, -80
        .cfi_offset x30, -72
        stp     x0, x1, [sp, #16]
        stp     x2, x3, [sp, #32]
        stp     x4, x5, [sp, #48]
        stp     x6, x7, [sp, #64]
        mov     x0, x17
        mov     x1, x30
        bl      weft_bind
        mov     x16, x0
        ldp     x0, x1, [sp, #16]
        ldp     x2, x3, [sp, #32]
        ldp     x4, x5, [sp, #48]
        ldp     x6, x7, [sp, #64]
        ldp     x29, x30, [sp], #80
        .cfi_def_cfa_offset 0
        .cfi_restore x29
        .cfi_restore x30
        br      x16
        .cfi_endproc

        .globl  dlopen
        .type   dlopen, %function
dlopen: .cfi_startproc
        stp     x29, x30, [sp, #-32]!
        .cfi_def_cfa_offset 32
        .cfi_offset x29, -32
        .cfi_offset x30, -24
        stp     x0, x1, [sp, #16]
        mov     x2, x30
        bl      weft_route_dlopen
        mov     x16, x0
        ldp     x0, x1, [sp, #16]
        ldp     x29, x30, [sp], #32
        .cfi_def_cfa_offset 0
        .cfi_restore x29
        .cfi_restore x30
        br      x16
        .cfi_endproc
        .size   dlopen, . - dlopen

#else
#error "weft runs on x86-64 and AArch64"
#endif

// The loader binds references to a symbol whose one version is not the default, if that version is
// the library's first, but dlsym does not find it. So a program that asks dlsym learns what its MPI
// has, and not what libtrace.so exports.
.macro entry index, name, visibility
        .ifc    \visibility, linked_only
        .symver weft_entry_\name, \name\()@weft_linked_only
        define  \index, weft_entry_\name
        .else
        define  \index, \name
        .endif
.endm

.macro define index, name
        .globl  \name
        .type   \name, %function
        .balign 16
\name:
2:      body    \index
        .size   \name, . - \name
        .pushsection .data
        .quad   weft_enter_bind
        .popsection
        .pushsection .rodata
        .long   2b - weft_entries
        .popsection
.endm

        .pushsection .data
        .globl  weft_slots
        .hidden weft_slots
        .balign 8
weft_slots:
        .popsection

        .pushsection .rodata
        .globl  weft_entries
        .hidden weft_entries
        .balign 4
weft_entries:
        .popsection

        .cfi_startproc
#define WEFT_SYMBOL(index, name, function, language, has_roles, visibility) \
        entry index, name, visibility
#include "symbols.inc"
        .cfi_endproc

        .section .note.GNU-stack, "", %progbits
