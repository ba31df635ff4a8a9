#include "native/dwarf_name.h"

#include <dwarf.h>

#include "common/text.h"
#include "native/dwarf_unit.h"

enum {
    NESTING_LIMIT = 64,
    /* DIEs to visit for one name. It ends the cycles of a damaged file. */
    VISIT_LIMIT = 256,
};

struct children {
    ARRAY(void *) addresses; /* ascending */
};

void dwarf_parents_deinit(struct dwarf_parents *parents)
{
    map_for_each(entry, &parents->children)
        array_deinit(&((struct children *)entry->value)->addresses);
    map_deinit_values(&parents->children);
}

static const struct children *children_of(struct dwarf_parents *parents, Dwarf_Die *parent)
{
    struct children *children = map_get(&parents->children, (uintptr_t)parent->addr);
    if (children)
        return children;
    children = NEW(struct children);
    map_put(&parents->children, (uintptr_t)parent->addr, children);
    Dwarf_Die child;
    for (int status = dwarf_child(parent, &child); status == 0;
         status = dwarf_siblingof(&child, &child))
        array_push(&children->addresses, child.addr);
    return children;
}

/* Goes down from the unit, each time into the last child that starts at or before `die`. */
bool dwarf_parents_find(struct dwarf_parents *parents, Dwarf_Die *die, Dwarf_Die *parent)
{
    Dwarf_Die holder;
    if (!dwarf_diecu(die, &holder, NULL, NULL))
        return false;
    for (int depth = 0; depth < NESTING_LIMIT; depth++) {
        const struct children *children = children_of(parents, &holder);
        size_t low = 0, high = children->addresses.count;
        while (low < high) {
            size_t middle = low + (high - low) / 2;
            if ((char *)children->addresses.items[middle] <= (char *)die->addr)
                low = middle + 1;
            else
                high = middle;
        }
        if (low == 0)
            return false;
        void *child = children->addresses.items[low - 1];
        if (child == die->addr) {
            *parent = holder;
            return depth > 0;
        }
        if (!dwarf_die_addr_die(dwarf_cu_getdwarf(die->cu), child, &holder))
            return false;
    }
    return false;
}

struct speller {
    struct dwarf_parents *parents;
    struct buffer *out;
    int visits;
};

static bool is_lambda(Dwarf_Die *type)
{
    Dwarf_Die member;
    for (int status = dwarf_child(type, &member); status == 0;
         status = dwarf_siblingof(&member, &member)) {
        const char *name = dwarf_diename(&member);
        if (name && (text_starts_with(name, "operator()") || text_equals(name, "~<lambda>")))
            return true;
    }
    return false;
}

static void spell_unnamed(struct speller *speller, Dwarf_Die *die)
{
    int line = 0;
    if (dwarf_tag(die) == DW_TAG_namespace) {
        buffer_append_text(speller->out, "(anonymous namespace)");
        return;
    }
    buffer_append_text(speller->out, is_lambda(die) ? "{lambda" : "{unnamed");
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    if (dwarf_formudata(dwarf_attr(die, DW_AT_decl_line, &attribute), &value) == 0)
        line = (int)value;
    if (line > 0)
        buffer_printf(speller->out, " at line %d", line);
    buffer_append_byte(speller->out, '}');
}

/* A definition may stand outside its namespace or class, and point to its declaration inside. */
static Dwarf_Die declaration_of(Dwarf_Die *die)
{
    Dwarf_Die declaration = dwarf_origin(die);
    dwarf_follow(&declaration, DW_AT_specification, &declaration);
    return declaration;
}

static void spell_qualified(struct speller *speller, Dwarf_Die *die)
{
    Dwarf_Die declaration = declaration_of(die), parent;
    if (++speller->visits > VISIT_LIMIT)
        return;
    bool has_parent = dwarf_parents_find(speller->parents, &declaration, &parent);
    while (has_parent && dwarf_tag(&parent) == DW_TAG_lexical_block) {
        Dwarf_Die block = parent;
        has_parent = dwarf_parents_find(speller->parents, &block, &parent);
    }
    if (has_parent) {
        spell_qualified(speller, &parent);
        buffer_append_text(speller->out, "::");
    }
    const char *name = dwarf_diename(die);
    if (name)
        buffer_append_text(speller->out, name);
    else
        spell_unnamed(speller, &declaration);
}

static const char *type_suffix(int tag)
{
    switch (tag) {
    case DW_TAG_pointer_type:
        return "*";
    case DW_TAG_reference_type:
        return "&";
    case DW_TAG_rvalue_reference_type:
        return "&&";
    case DW_TAG_const_type:
        return " const";
    case DW_TAG_volatile_type:
        return " volatile";
    case DW_TAG_array_type:
        return "[]";
    case DW_TAG_subroutine_type:
        return "()";
    case DW_TAG_ptr_to_member_type:
        return " ::*";
    case DW_TAG_restrict_type:
        return "";
    default:
        return NULL;
    }
}

/* Spells the type of `die`, in the demangler's order: `char const*`. */
static void spell_type_of(struct speller *speller, Dwarf_Die *die)
{
    Dwarf_Die type;
    if (++speller->visits > VISIT_LIMIT)
        return;
    if (!dwarf_follow(die, DW_AT_type, &type)) {
        buffer_append_text(speller->out, "void");
        return;
    }
    const char *suffix = type_suffix(dwarf_tag(&type));
    if (suffix) {
        spell_type_of(speller, &type);
        buffer_append_text(speller->out, suffix);
    } else {
        spell_qualified(speller, &type);
    }
}

static void spell_parameters(struct speller *speller, Dwarf_Die *list, const char **separator,
                             bool is_pack)
{
    Dwarf_Die child;
    for (int status = dwarf_child(list, &child); status == 0 && speller->visits < VISIT_LIMIT;
         status = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_GNU_formal_parameter_pack && !is_pack)
            spell_parameters(speller, &child, separator, true);
        if ((tag != DW_TAG_formal_parameter && tag != DW_TAG_unspecified_parameters) ||
            dwarf_hasattr(&child, DW_AT_artificial))
            continue;
        buffer_append_text(speller->out, *separator);
        *separator = ", ";
        if (tag == DW_TAG_formal_parameter)
            spell_type_of(speller, &child);
        else
            buffer_append_text(speller->out, "...");
    }
}

/* With -g1 or -gline-tables-only a unit has no types, and its functions no scopes or parameters. */
static bool is_cplusplus_with_types(Dwarf_Die *unit)
{
    int language = dwarf_srclang(unit);
    if (language != DW_LANG_C_plus_plus && language != DW_LANG_C_plus_plus_03 &&
        language != DW_LANG_C_plus_plus_11 && language != DW_LANG_C_plus_plus_14)
        return false;
    Dwarf_Die child;
    for (int status = dwarf_child(unit, &child); status == 0;
         status = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_base_type || tag == DW_TAG_pointer_type || tag == DW_TAG_imported_unit)
            return true;
    }
    return false;
}

bool dwarf_name_needs_spelling(struct dwarf_parents *parents, Dwarf_Die *function)
{
    Dwarf_Die declaration = declaration_of(function), unit, parent;
    if (!dwarf_diecu(function, &unit, NULL, NULL) || !is_cplusplus_with_types(&unit))
        return false;
    if (dwarf_parents_find(parents, &declaration, &parent) &&
        dwarf_tag(&parent) != DW_TAG_namespace)
        return true;
    return !dwarf_hasattr_integrate(function, DW_AT_external) &&
           !dwarf_hasattr_integrate(function, DW_AT_artificial);
}

void dwarf_name_spell(struct dwarf_parents *parents, Dwarf_Die *function,
                      struct function_name *name)
{
    struct speller speller = {.parents = parents, .out = &name->name};
    spell_qualified(&speller, function);

    const char *separator = "";
    Dwarf_Die declaration = declaration_of(function);
    speller.out = &name->full_name;
    buffer_printf(speller.out, "%s(", buffer_text(&name->name));
    spell_parameters(&speller, &declaration, &separator, false);
    buffer_append_byte(speller.out, ')');
}

bool dwarf_name_spell_fortran(struct dwarf_parents *parents, Dwarf_Die *function,
                              struct function_name *name)
{
    Dwarf_Die unit;
    int language = dwarf_diecu(function, &unit, NULL, NULL) ? dwarf_srclang(&unit) : 0;
    if (language != DW_LANG_Fortran77 && language != DW_LANG_Fortran90 &&
        language != DW_LANG_Fortran95 && language != DW_LANG_Fortran03 &&
        language != DW_LANG_Fortran08)
        return false;
    spell_qualified(&(struct speller){.parents = parents, .out = &name->name}, function);
    buffer_append_text(&name->full_name, buffer_text(&name->name));
    return true;
}
