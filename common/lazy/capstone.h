#pragma once

#include <capstone/capstone.h>

#include "common/lazy/library.h"

#define cs_close LAZY("capstone", cs_close)
#define cs_disasm_iter LAZY("capstone", cs_disasm_iter)
#define cs_free LAZY("capstone", cs_free)
#define cs_insn_group LAZY("capstone", cs_insn_group)
#define cs_malloc LAZY("capstone", cs_malloc)
#define cs_open LAZY("capstone", cs_open)
#define cs_option LAZY("capstone", cs_option)
#define cs_regs_access LAZY("capstone", cs_regs_access)
