#include "vm/board.h"

static const CordonBoard microvm = {
    /* Debian's kernel finds virtio-mmio devices only through ACPI. */
    .machine = "microvm,acpi=on,pit=off,pic=off,rtc=on,isa-serial=off",
    /* SeaBIOS, the default, keeps its data at the top of memory, where QEMU puts the initramfs. */
    .firmware = "qboot.rom",
    .native_cpu = "host,vmx=off,svm=off",
    /*
     * Without the features that only cost time: five-level paging, the checks between the guest's
     * kernel and its programs, and "fast" string moves, which are emulated a byte at a time.
     */
    .emulated_cpu = "max,la57=off,smap=off,smep=off,pku=off,pks=off,mpx=off,erms=off,fsrm=off",
    .kernel_line = "reboot=t",
    /*
     * Timer checks misfire on a busy host.
     *
     * Feature 141 is CMPXCHG16B. At times QEMU 7.2 lets it leave an operand's bits in the flags,
     * the direction flag among them. The kernel's allocator uses it all the time, and then clears
     * memory backwards.
     */
    .emulated_kernel_line = "tsc=reliable no_timer_check clearcpuid=141",
    /* It has no timer to calibrate the time stamp counter against. */
    .needs_counter_rate = TRUE,
    .console = { "-device", "isa-serial,chardev=console", "console=ttyS0" },
};

static const CordonBoard virt = {
    /*
     * The kernel starts with no firmware, and finds its devices in the device tree. The default
     * interrupt controller serves only eight processors, and KVM can offer only the host's kind.
     */
    .machine = "virt,acpi=off,gic-version=max,its=off",
    .native_cpu = "host",
    /*
     * ARMv8.2, as in the usual servers. "max" adds pointer authentication, which Debian's programs
     * would have the emulator compute at every call.
     */
    .emulated_cpu = "neoverse-n1,pmu=off",
    /*
     * Despite mitigations=off, a kernel at a random address would unmap itself at each return to a
     * program, and to guard its code it would map all memory page by page. No device needs bounce
     * buffers.
     */
    .kernel_line = "kpti=0 rodata=off swiotlb=noforce",
    .emulated_kernel_line = "",
    .console = { "-serial", "chardev:console", "console=ttyAMA0" },
};

const CordonBoard *cordon_board(CordonArch arch)
{
    return arch == CORDON_ARCH_AMD64 ? &microvm : &virt;
}
