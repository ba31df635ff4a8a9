#include "native/elf_dynamic.h"

#include "common/cleanup.h"
#include "common/cursor.h"
#include "common/text.h"

enum {
    DYNAMIC_SIZE_LIMIT = 1 << 20,
    BIAS_CANDIDATES = 1 << 16,
    CHAIN_LIMIT = 1 << 16,
    NAME_STEP = 256,
    NAME_LIMIT = 64 << 10,
};

struct gnu_hash {
    struct {
        uint32_t bucket_count;
        uint32_t first_symbol;
        uint32_t bloom_words;
        uint32_t bloom_shift;
    } header;
    uint64_t buckets_vaddr;
    uint64_t chains_vaddr; /* where symbol 0's entry would be */
};

static bool read_exactly(struct elf_image *image, uint64_t vaddr, void *out, size_t size)
{
    return elf_image_read(image, vaddr, out, size) == size;
}

/* A symbol table opens with one null entry; a string table with one NUL, and it ends with one. */
static bool tables_fit(struct elf_image *image, const struct elf_dynamic *dynamic, uint64_t bias)
{
    static const Elf64_Sym null_symbol;
    Elf64_Sym symbols[2];
    char first[2], last[2];
    uint64_t strings_vaddr = dynamic->strings_vaddr - bias;
    return read_exactly(image, dynamic->symbols_vaddr - bias, symbols, sizeof(symbols)) &&
           memcmp(&symbols[0], &null_symbol, sizeof(null_symbol)) == 0 && symbols[1].st_info != 0 &&
           symbols[1].st_name < dynamic->strings_size &&
           read_exactly(image, strings_vaddr, first, sizeof(first)) && !first[0] && first[1] &&
           read_exactly(image, strings_vaddr + dynamic->strings_size - 2, last, sizeof(last)) &&
           last[0] && !last[1];
}

/* glibc's loader adds the load bias to these pointers in place. It is a whole number of pages. */
static bool undo_relocation(struct elf_image *image, struct elf_dynamic *dynamic)
{
    uint64_t *pointers[] = {
        &dynamic->symbols_vaddr,  &dynamic->strings_vaddr,         &dynamic->hash_vaddr,
        &dynamic->gnu_hash_vaddr, &dynamic->plt_relocations_vaddr, &dynamic->relocations_vaddr};
    uint64_t first_vaddr = elf_file_segment(image, PT_LOAD)->p_vaddr;
    uint64_t highest = (dynamic->symbols_vaddr - first_vaddr) & -(uint64_t)ELF_PAGE_SIZE;
    for (; image->wrong_biases < BIAS_CANDIDATES; image->wrong_biases++) {
        uint64_t bias = highest - image->wrong_biases * ELF_PAGE_SIZE;
        if (!tables_fit(image, dynamic, bias))
            continue;
        for (size_t i = 0; i < COUNT_OF(pointers); i++)
            if (*pointers[i])
                *pointers[i] -= bias;
        return true;
    }
    return false;
}

bool elf_dynamic_read(struct elf_image *image, struct elf_dynamic *dynamic)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    const Elf64_Phdr *segment = elf_file_segment(image, PT_DYNAMIC);
    *dynamic = (struct elf_dynamic){0};
    if (!segment || !elf_file_load_vaddr(image, segment->p_vaddr,
                                         MIN(segment->p_filesz, DYNAMIC_SIZE_LIMIT), &bytes))
        return false;

    uint64_t values[DT_NUM] = {0}, gnu_hash_vaddr = 0, relative_size = 0;
    struct cursor entries = cursor_over(bytes.data, bytes.size);
    for (Elf64_Dyn entry; cursor_copy(&entries, &entry, sizeof(entry)) && entry.d_tag != DT_NULL;) {
        if (entry.d_tag > 0 && entry.d_tag < DT_NUM)
            values[entry.d_tag] = entry.d_un.d_val;
        else if (entry.d_tag == DT_GNU_HASH)
            gnu_hash_vaddr = entry.d_un.d_ptr;
        else if (entry.d_tag == DT_RELACOUNT)
            relative_size = entry.d_un.d_val * sizeof(Elf64_Rela);
    }
    relative_size = MIN(relative_size, values[DT_RELASZ]);
    *dynamic = (struct elf_dynamic){
        .symbols_vaddr = values[DT_SYMTAB],
        .strings_vaddr = values[DT_STRTAB],
        .strings_size = values[DT_STRSZ],
        .hash_vaddr = values[DT_HASH],
        .gnu_hash_vaddr = gnu_hash_vaddr,
        .plt_relocations_vaddr = values[DT_JMPREL],
        .plt_relocations_size = values[DT_PLTRELSZ],
        .relocations_vaddr = values[DT_RELA] + relative_size,
        .relocations_size = values[DT_RELASZ] - relative_size,
    };
    return dynamic->symbols_vaddr && dynamic->strings_vaddr &&
           (elf_file_bytes_at(image, dynamic->symbols_vaddr) || undo_relocation(image, dynamic));
}

static bool gnu_hash_read(struct elf_image *image, uint64_t vaddr, struct gnu_hash *table)
{
    if (!vaddr || !read_exactly(image, vaddr, &table->header, sizeof(table->header)))
        return false;
    table->buckets_vaddr =
        vaddr + sizeof(table->header) + table->header.bloom_words * sizeof(uint64_t);
    table->chains_vaddr = table->buckets_vaddr + table->header.bucket_count * sizeof(uint32_t) -
                          table->header.first_symbol * sizeof(uint32_t);
    return table->header.bucket_count > 0;
}

/* An entry is its symbol's hash, with the lowest bit set at the end of a chain. */
static bool read_chain(struct elf_image *image, const struct gnu_hash *table, size_t index,
                       uint32_t *entry)
{
    return read_exactly(image, table->chains_vaddr + index * sizeof(*entry), entry, sizeof(*entry));
}

size_t elf_dynamic_symbol_count(struct elf_image *image, const struct elf_dynamic *dynamic)
{
    uint32_t sizes[2], entry;
    if (dynamic->hash_vaddr && read_exactly(image, dynamic->hash_vaddr, sizes, sizeof(sizes)))
        return sizes[1];

    /* The GNU table has no count: the symbols end with the chain that starts last. */
    struct gnu_hash table;
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    if (!gnu_hash_read(image, dynamic->gnu_hash_vaddr, &table) ||
        !elf_file_load_vaddr(image, table.buckets_vaddr,
                             table.header.bucket_count * sizeof(uint32_t), &bytes))
        return 0;
    size_t last = 0;
    for (struct cursor buckets = cursor_over(bytes.data, bytes.size); cursor_left(&buckets);) {
        uint32_t first = cursor_u32(&buckets);
        last = MAX(last, first);
    }
    for (size_t i = last; last && i < last + CHAIN_LIMIT && read_chain(image, &table, i, &entry);
         i++)
        if (entry & 1)
            return i + 1;
    return 0;
}

bool elf_dynamic_symbol(struct elf_image *image, const struct elf_dynamic *dynamic, size_t index,
                        Elf64_Sym *symbol, struct buffer *name)
{
    if (!read_exactly(image, dynamic->symbols_vaddr + index * sizeof(*symbol), symbol,
                      sizeof(*symbol)) ||
        symbol->st_name >= dynamic->strings_size)
        return false;
    for (size_t done = 0; done < NAME_LIMIT; done += NAME_STEP) {
        char text[NAME_STEP];
        size_t got = elf_image_read(image, dynamic->strings_vaddr + symbol->st_name + done, text,
                                    sizeof(text));
        size_t length = strnlen(text, got);
        buffer_append(name, text, length);
        if (length < sizeof(text))
            return length < got;
    }
    return false;
}

bool elf_dynamic_find(struct elf_image *image, const struct elf_dynamic *dynamic, const char *name,
                      Elf64_Sym *symbol)
{
    uint32_t hash = 5381, first, entry = 0;
    for (const char *next = name; *next; next++)
        hash = hash * 33 + (uint8_t)*next;
    struct gnu_hash table;
    if (!gnu_hash_read(image, dynamic->gnu_hash_vaddr, &table) ||
        !read_exactly(image, table.buckets_vaddr + hash % table.header.bucket_count * sizeof(first),
                      &first, sizeof(first)) ||
        first == 0)
        return false;
    for (size_t i = first;
         !(entry & 1) && i - first < CHAIN_LIMIT && read_chain(image, &table, i, &entry); i++) {
        CLEANUP(buffer_deinit) struct buffer found = {0};
        if ((entry | 1) == (hash | 1) && elf_dynamic_symbol(image, dynamic, i, symbol, &found) &&
            symbol->st_shndx != SHN_UNDEF && text_equals(buffer_text(&found), name))
            return true;
    }
    return false;
}
