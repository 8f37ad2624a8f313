package dev.isomer.compiler.aarch64;

import java.util.Arrays;

/** An instruction on hardware registers, with a number for each field of its form. It prints in the assembler's syntax. */
public final class A64Instruction {
    private final A64 form;
    private final long[] operands;

    A64Instruction(A64 form, long... operands) {
        if (operands.length != form.fields.size()) {
            throw new AssertionError(form + " cannot take " + Arrays.toString(operands));
        }
        this.form = form;
        this.operands = operands;
    }

    public A64 form() {
        return form;
    }

    /** Returns an operand, in the order of the syntax. */
    public long operand(int position) {
        return operands[position];
    }

    int word() {
        int word = form.bits;
        for (int i = 0; i < operands.length; i++) {
            word |= form.fields.get(i).encode(operands[i]);
        }
        return word;
    }

    @Override
    public String toString() {
        StringBuilder text = new StringBuilder();
        int done = 0;
        for (int i = 0; i < operands.length; i++) {
            int open = form.syntax.indexOf('{', done);
            text.append(form.syntax, done, open);
            if (form.fields.get(i).kind() == 'p') {
                text.append(operands[i] == 31 ? "sp" : "x" + operands[i]);
            } else {
                boolean zero = operands[i] == 31 && "xw".indexOf(form.syntax.charAt(open - 1)) >= 0;
                text.append(zero ? "zr" : Long.toString(operands[i]));
            }
            done = form.syntax.indexOf('}', open) + 1;
        }
        return text.append(form.syntax.substring(done))
                .toString()
                .replace('(', '{')
                .replace(')', '}');
    }
}
