package dev.isomer.tensor.engine;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.launch.CompiledKernel;
import dev.isomer.tensor.Kernel;

/** The implementation of {@link Kernel}. */
public final class UserKernel implements Kernel {
    final CompiledKernel compiled;

    UserKernel(CompiledKernel compiled) {
        this.compiled = compiled;
    }

    @Override
    public Algorithm algorithm() {
        return compiled.algorithm();
    }

    @Override
    public LoopSchedule loops() {
        return compiled.loops();
    }

    @Override
    public byte[] code() {
        return compiled.code();
    }

    @Override
    public String toString() {
        return "kernel " + algorithm().name() + "\n" + loops();
    }
}
