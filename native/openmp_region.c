#include "native/openmp_region.h"

#include <dwarf.h>

#include "common/text.h"

#define CLANG_REGION_MARK ".omp_outlined"
#define CLANG_TASK_MARK ".omp_task_entry."
/* With -g, clang's region only calls a second function, which has the body. */
#define CLANG_BODY_MARK "_debug__"

static bool name_has(Dwarf_Die *function, const char *mark)
{
    Dwarf_Attribute linkage;
    const char *name = dwarf_diename(function);
    if (!name)
        name = dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &linkage));
    return name && strstr(name, mark);
}

bool openmp_is_region(Dwarf_Die *function)
{
    return name_has(function, GCC_REGION_MARK) || name_has(function, CLANG_REGION_MARK) ||
           name_has(function, CLANG_TASK_MARK);
}

static uint64_t entry_of(const struct dwarf_unit *unit, const Dwarf_Die *function)
{
    array_for_each(scope, &unit->scopes)
        if (scope->origin == function->addr)
            return scope->entry_vaddr;
    return 0;
}

/* Of the rows at a function's entry, the first is the directive's. libdw's lookup gives the last.
 */
static void find_first_line(struct dwarf_unit *unit, uint64_t vaddr, struct openmp_region *region)
{
    Dwarf_Lines *lines;
    size_t count;
    if (!vaddr || dwarf_getsrclines(&unit->die, &lines, &count) != 0)
        return;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(lines, i);
        Dwarf_Addr address;
        bool is_end;
        if (dwarf_lineaddr(row, &address) == 0 && address == vaddr &&
            dwarf_lineendsequence(row, &is_end) == 0 && !is_end &&
            dwarf_lineno(row, &region->line) == 0) {
            region->file = dwarf_linesrc(row, NULL, NULL);
            return;
        }
    }
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) == 0 ? value : 0;
}

/* A lambda that comes before a directive has mostly ended by then. */
static bool may_own_region(Dwarf_Die *function)
{
    return !openmp_is_region(function) && !name_has(function, "operator()") &&
           !dwarf_hasattr_integrate(function, DW_AT_artificial);
}

static bool is_region_entry(Dwarf_Die *function)
{
    return openmp_is_region(function) && !name_has(function, CLANG_BODY_MARK);
}

/* Of the accepted functions, the last that starts before `function` in its file. */
static bool find_preceding(const struct dwarf_unit *unit, Dwarf_Die *function,
                           bool (*accepts)(Dwarf_Die *), Dwarf_Die *found)
{
    Dwarf_Word file = number_of(function, DW_AT_decl_file);
    Dwarf_Word last = number_of(function, DW_AT_decl_line), best = 0;
    array_for_each(scope, &unit->scopes) {
        Dwarf_Die origin = dwarf_origin(&scope->die);
        Dwarf_Word line = number_of(&origin, DW_AT_decl_line);
        if (line > best && line <= last && origin.cu == function->cu &&
            number_of(&origin, DW_AT_decl_file) == file && accepts(&origin)) {
            best = line;
            *found = origin;
        }
    }
    return best > 0;
}

/* GCC nests a region in its function. Clang does not, but says on which line it is. */
static bool find_owner(struct dwarf_parents *parents, const struct dwarf_unit *unit,
                       Dwarf_Die *function, Dwarf_Die *owner)
{
    for (Dwarf_Die inner = *function; dwarf_parents_find(parents, &inner, owner); inner = *owner) {
        if (dwarf_tag(owner) == DW_TAG_subprogram && !openmp_is_region(owner)) {
            *owner = dwarf_origin(owner);
            return true;
        }
    }
    return find_preceding(unit, function, may_own_region, owner);
}

bool openmp_region_find(struct dwarf_parents *parents, struct dwarf_unit *unit, Dwarf_Die *function,
                        struct openmp_region *region)
{
    if (!openmp_is_region(function))
        return false;
    Dwarf_Die entry = *function;
    if (name_has(function, CLANG_BODY_MARK))
        find_preceding(unit, function, is_region_entry, &entry);
    *region = (struct openmp_region){.construct =
                                         name_has(&entry, CLANG_TASK_MARK) ? "task" : "parallel"};
    find_first_line(unit, entry_of(unit, &entry), region);
    return region->file && find_owner(parents, unit, function, &region->owner) &&
           !openmp_is_region(&region->owner);
}
