package dev.isomer.compiler.jvm;

import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Uses;
import dev.isomer.compiler.ir.Var;
import java.lang.constant.ClassDesc;
import java.lang.constant.ConstantDescs;
import java.lang.constant.MethodTypeDesc;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * {@code static void name(MemorySegment[] memory, long[] arguments, long... parameters)}. The memory is the operands, then
 * the launch's scratch, then the worker's.
 */
record Method(String name, List<Var> parameters, List<Stmt> body) {
    /** Returns the method of a block, which takes the variables that the block uses from outside. */
    static Method of(String name, Stmt.Block block) {
        Set<Var> used = new LinkedHashSet<>();
        Set<Object> defined = new HashSet<>();
        collect(block.body(), used, defined);
        used.removeIf(variable -> variable.kind() == Var.Kind.ARGUMENT || defined.contains(variable));
        return new Method(name, List.copyOf(used), block.body());
    }

    private static void collect(List<Stmt> body, Set<Var> used, Set<Object> defined) {
        for (Stmt stmt : body) {
            for (Index index : Uses.indices(stmt)) {
                index.collect(used);
            }
            defined.addAll(Uses.defined(stmt));
            for (List<Stmt> inner : Uses.bodies(stmt)) {
                collect(inner, used, defined);
            }
        }
    }

    MethodTypeDesc type() {
        List<ClassDesc> types =
                new ArrayList<>(List.of(Scalars.SEGMENT.arrayType(), ConstantDescs.CD_long.arrayType()));
        types.addAll(Collections.nCopies(parameters.size(), ConstantDescs.CD_long));
        return MethodTypeDesc.of(ConstantDescs.CD_void, types);
    }
}
