package dev.isomer.models.weights;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.file.StoredTensor;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.Weights;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Function;

/**
 * Experts in MXFP4 as safetensors hold them: two tensors of bytes, with the 32 codes of each block and with its exponent. A byte there
 * holds neighbouring codes, where in GGUF's blocks it holds those that are 16 apart.
 */
record Mxfp4Pair(StoredTensor codes, StoredTensor exponents, StoredExperts.Expected shape) {
    /** What follows the weights' name in those of the two tensors. */
    static final String CODES = "_blocks";

    static final String EXPONENTS = "_scales";

    private static final WeightFormat FORMAT = WeightFormat.MXFP4;
    private static final int CODE_BYTES = 16;

    static Mxfp4Pair read(Function<String, StoredTensor> file, String name, StoredExperts.Expected shape) {
        Mxfp4Pair pair = new Mxfp4Pair(file.apply(name + CODES), file.apply(name + EXPONENTS), shape);
        for (StoredTensor tensor : List.of(pair.codes, pair.exponents)) {
            if (!tensor.dtype().equals("U8")) {
                throw WeightSlab.unsupported(tensor, "holds " + tensor.dtype() + ", and MXFP4 must be stored as U8");
            }
        }
        if (shape.inputs() % FORMAT.blockLength() != 0) {
            throw WeightSlab.invalid(pair.codes, "cannot hold rows of " + shape.inputs() + " weights in blocks of 32");
        }
        WeightSlab.requireShape(pair.codes, shape.experts(), shape.storedRows(), pair.blocks(), CODE_BYTES);
        WeightSlab.requireShape(pair.exponents, shape.experts(), shape.storedRows(), pair.blocks());
        return pair;
    }

    private long blocks() {
        return shape.inputs() / FORMAT.blockLength();
    }

    /** Returns the work that fills one expert's matrix. */
    LoadQueue.Copy copy(int expert, Context context, Weights weights) {
        Tensor ownCodes = rows(codes, expert, blocks() * CODE_BYTES);
        Tensor ownExponents = rows(exponents, expert, blocks());
        return new LoadQueue.Copy(List.of(ownCodes.segment(), ownExponents.segment()), 1, (_, _) -> {
            try (Arena arena = Arena.ofConfined()) {
                Tensor joined = Tensor.zeros(arena, ElementType.U8, shape.outputs(), blocks() * FORMAT.blockBytes());
                join(ownCodes, ownExponents, joined.segment());
                context.pack(weights, joined, 0, 1);
            } catch (InternalError fault) {
                throw LoadQueue.unreadable(codes.name(), fault);
            }
        });
    }

    private Tensor rows(StoredTensor stack, int expert, long width) {
        long bytes = shape.storedRows() * width;
        MemorySegment own = stack.data().asSlice(expert * bytes, bytes);
        return shape.rows().of(Tensor.wrap(own, ElementType.U8, shape.storedRows(), width));
    }

    /** Writes GGUF's blocks: the exponent, and then the codes. */
    private void join(Tensor ownCodes, Tensor ownExponents, MemorySegment to) {
        MemorySegment nibbles = ownCodes.segment();
        MemorySegment scales = ownExponents.segment();
        long pitch = ownExponents.strides()[0];
        long at = 0;
        for (long row = 0; row < shape.outputs(); row++) {
            for (long block = row * pitch; block < row * pitch + blocks(); block++, at += FORMAT.blockBytes()) {
                to.set(JAVA_BYTE, at, scales.get(JAVA_BYTE, block));
                for (long half = 0; half < 2; half++) {
                    long from = block * CODE_BYTES + half * Integer.BYTES;
                    long low = spread(nibbles.get(JAVA_INT_UNALIGNED, from));
                    long high = spread(nibbles.get(JAVA_INT_UNALIGNED, from + CODE_BYTES / 2));
                    to.set(JAVA_LONG_UNALIGNED, at + 1 + half * Long.BYTES, low | high << 4);
                }
            }
        }
    }

    /** Gives each of eight nibbles a byte. */
    private static long spread(int nibbles) {
        return Long.expand(Integer.toUnsignedLong(nibbles), 0x0f0f0f0f0f0f0f0fL);
    }
}
