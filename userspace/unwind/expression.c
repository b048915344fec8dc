// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/expression.h"

#include <dwarf.h>

#define MAX_DEPTH 16

struct machine {
	uint64_t stack[MAX_DEPTH];
	size_t depth;
	bool invalid;
};

static void push(struct machine *machine, uint64_t value)
{
	if (machine->depth < MAX_DEPTH)
		machine->stack[machine->depth++] = value;
	else
		machine->invalid = true;
}

static uint64_t pop(struct machine *machine)
{
	if (machine->depth)
		return machine->stack[--machine->depth];
	machine->invalid = true;
	return 0;
}

static bool apply_binary(uint8_t atom, uint64_t left, uint64_t right, uint64_t *result)
{
	int64_t signed_left = (int64_t)left, signed_right = (int64_t)right;

	switch (atom) {
	/* clang-format off */
	case DW_OP_plus:  *result = left + right; return true;
	case DW_OP_minus: *result = left - right; return true;
	case DW_OP_mul:   *result = left * right; return true;
	case DW_OP_and:   *result = left & right; return true;
	case DW_OP_or:    *result = left | right; return true;
	case DW_OP_xor:   *result = left ^ right; return true;
	case DW_OP_shl:   *result = right < 64 ? left << right : 0; return true;
	case DW_OP_shr:   *result = right < 64 ? left >> right : 0; return true;
	case DW_OP_eq:    *result = left == right; return true;
	case DW_OP_ne:    *result = left != right; return true;
	case DW_OP_ge:    *result = signed_left >= signed_right; return true;
	case DW_OP_gt:    *result = signed_left > signed_right; return true;
	case DW_OP_le:    *result = signed_left <= signed_right; return true;
	case DW_OP_lt:    *result = signed_left < signed_right; return true;
	/* clang-format on */
	default:
		return false;
	}
}

/* The operations that need nothing but the machine. There are no branches, so no loops. */
static void compute(struct machine *machine, const Dwarf_Op *operation)
{
	uint8_t atom = operation->atom;
	uint64_t top, result = 0;

	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
		push(machine, atom - DW_OP_lit0);
	} else if (atom >= DW_OP_const1u && atom <= DW_OP_consts) {
		push(machine, operation->number);
	} else if (atom == DW_OP_plus_uconst) {
		push(machine, pop(machine) + operation->number);
	} else if (atom == DW_OP_drop) {
		pop(machine);
	} else if (atom == DW_OP_dup) {
		top = pop(machine);
		push(machine, top);
		push(machine, top);
	} else if (atom != DW_OP_nop) {
		top = pop(machine);
		if (!apply_binary(atom, pop(machine), top, &result))
			machine->invalid = true;
		push(machine, result);
	}
}

static bool names_register(const Dwarf_Op *operation, uint64_t *number, uint64_t *offset,
			   bool *is_value)
{
	uint8_t atom = operation->atom;

	if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
		*number = atom - DW_OP_breg0;
		*offset = operation->number;
	} else if (atom == DW_OP_bregx) {
		*number = operation->number;
		*offset = operation->number2;
	} else if (atom == DW_OP_regx || (atom >= DW_OP_reg0 && atom <= DW_OP_reg31)) {
		*number = atom == DW_OP_regx ? operation->number : (uint64_t)atom - DW_OP_reg0;
		*offset = 0;
		*is_value = true;
	} else {
		return false;
	}
	return true;
}

enum expression_result expression_evaluate(struct expression expression,
					   const struct registers *registers, uint64_t cfa,
					   const struct user_state *memory, uint64_t *result)
{
	struct machine machine = { .depth = 0 };
	bool is_value = false;

	for (size_t i = 0; i < expression.count && !machine.invalid; i++) {
		const Dwarf_Op *operation = &expression.operations[i];
		uint64_t number, value;

		if (names_register(operation, &number, &value, &is_value)) {
			if (!registers_know(registers, number))
				return EXPRESSION_UNKNOWN_REGISTER;
			push(&machine, registers->values[number] + value);
		} else if (operation->atom == DW_OP_deref) {
			*result = pop(&machine);
			if (!user_state_read(memory, *result, sizeof(value), &value))
				return machine.invalid ? EXPRESSION_INVALID : EXPRESSION_UNREADABLE;
			push(&machine, value);
		} else if (operation->atom == DW_OP_call_frame_cfa) {
			push(&machine, cfa);
		} else if (operation->atom == DW_OP_stack_value) {
			is_value = true;
		} else {
			compute(&machine, operation);
		}
	}
	*result = pop(&machine);
	if (machine.invalid)
		return EXPRESSION_INVALID;
	return is_value ? EXPRESSION_VALUE : EXPRESSION_ADDRESS;
}
