#include "native/stubs_x86_64.h"

#include <sys/ucontext.h>

#include "native/elf_sections.h"

enum {
    PLT_ENTRY_SIZE = 16,
    SHORT_PLT_ENTRY_SIZE = 8,
};

/* Steps over an instruction, if it is next. */
static bool accept(struct cursor *code, const char *opcode, size_t operand_size)
{
    size_t size = strlen(opcode);
    return cursor_left(code) >= size + operand_size &&
           memcmp(code->data + code->offset, opcode, size) == 0 &&
           cursor_bytes(code, size + operand_size);
}

static bool decode_plt_entry(struct elf_image *image, uint64_t start_vaddr, uint64_t vaddr,
                             struct plt_stub *stub)
{
    uint8_t bytes[PLT_ENTRY_SIZE];
    struct cursor code =
        cursor_over(bytes, elf_image_read(image, start_vaddr, bytes, sizeof(bytes)));
    accept(&code, "\xf3\x0f\x1e\xfa", 0); /* endbr64 */
    accept(&code, "\x41\xbb", 4);         /* mov $index, %r11d, by mold */
    accept(&code, "\xf2", 0);             /* bnd */
    if (!accept(&code, "\xff\x25", 0))    /* jmp *slot(%rip) */
        return false;
    int32_t displacement = (int32_t)cursor_u32(&code);
    size_t size = code.offset;
    *stub = (struct plt_stub){start_vaddr, start_vaddr + size + displacement, false};
    if (accept(&code, "\x68", 4)) { /* push $index */
        stub->has_pushed = vaddr - start_vaddr >= code.offset;
        if (accept(&code, "\xe9", 4)) /* jmp to the first entry */
            size = code.offset;
    }
    return !code.failed && vaddr - start_vaddr < size;
}

/* Without section headers the instructions alone decide. */
static bool may_be_plt(struct elf_image *image, uint64_t vaddr)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    Elf64_Shdr section;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (elf_sections_header(image, names[i], &section) &&
            vaddr - section.sh_addr < section.sh_size)
            return true;
    return !elf_sections_header(image, ".text", &section);
}

bool plt_stub_at(struct elf_image *image, uint64_t vaddr, struct plt_stub *stub)
{
    return (decode_plt_entry(image, vaddr & -(uint64_t)PLT_ENTRY_SIZE, vaddr, stub) ||
            decode_plt_entry(image, vaddr & -(uint64_t)SHORT_PLT_ENTRY_SIZE, vaddr, stub)) &&
           may_be_plt(image, vaddr);
}

bool sigreturn_stub_at(struct elf_image *image, uint64_t vaddr)
{
    /* mov $SYS_rt_sigreturn, %rax; syscall */
    static const uint8_t call[] = {0x48, 0xc7, 0xc0, 0x0f, 0x00, 0x00, 0x00, 0x0f, 0x05};
    uint8_t bytes[2 * sizeof(call)];
    size_t size = elf_image_read(image, vaddr + 1 - sizeof(call), bytes, sizeof(bytes));
    return memmem(bytes, size, call, sizeof(call)) != NULL;
}

bool sigreturn_stub_read(const struct stack_copy *stack, uint64_t sp, struct registers *registers)
{
    static const uint8_t places[REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    uint64_t saved = sp + offsetof(ucontext_t, uc_mcontext.gregs);
    *registers = (struct registers){.known = REGISTERS_ALL, .interrupted = true};
    for (int id = 0; id < REGISTER_COUNT; id++)
        if (!stack_copy_read(stack, saved + places[id] * sizeof(greg_t), &registers->value[id]))
            return false;
    return true;
}
