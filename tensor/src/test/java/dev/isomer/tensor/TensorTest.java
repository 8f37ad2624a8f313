package dev.isomer.tensor;

import static dev.isomer.compiler.ElementType.F32;
import static dev.isomer.compiler.ElementType.I32;
import static dev.isomer.compiler.ElementType.U8;
import static dev.isomer.runtime.Reason.CLOSED;
import static dev.isomer.runtime.Reason.INVALID_INPUT;
import static dev.isomer.runtime.Reason.TOO_LONG;
import static dev.isomer.tensor.Refusals.assertRefused;
import static dev.isomer.tensor.Samples.counting;
import static dev.isomer.tensor.Samples.random;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.testing.AwkwardValues;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class TensorTest {
    @Test
    void copyOfCopiesAndWrapBorrows() {
        float[] values = {1, 2};
        Tensor copy = Tensor.copyOf(values, 2);
        Tensor borrowed = Tensor.wrap(values, 2);
        values[0] = 5;
        assertThat(copy.toFloatArray()).containsExactly(1, 2);
        assertThat(borrowed.toFloatArray()).containsExactly(5, 2);
        assertThat(Tensor.copyOf(new boolean[] {true, false}, 2).toIntArray()).containsExactly(1, 0);
    }

    @Test
    void changingAShapeArrayChangesNoTensor() {
        long[] shape = {2};
        long[] strides = {1};
        Tensor tensor = Tensor.wrap(counting(2).segment(), F32, shape, strides);
        shape[0] = strides[0] = tensor.shape()[0] = tensor.strides()[0] = 1 << 30;
        assertThat(tensor.toFloatArray()).containsExactly(0, 1);
    }

    @Test
    void aBufferIsReadFromItsPositionAndMustHaveTheMachinesByteOrder() {
        ByteOrder foreign =
                ByteOrder.nativeOrder().equals(ByteOrder.BIG_ENDIAN) ? ByteOrder.LITTLE_ENDIAN : ByteOrder.BIG_ENDIAN;
        ByteBuffer bytes = ByteBuffer.allocateDirect(9).order(foreign);
        assertRefused(INVALID_INPUT, () -> Tensor.wrap(bytes, F32, 2), "byte order is " + foreign, "nativeOrder()");
        assertRefused(INVALID_INPUT, () -> Tensor.wrap(bytes.asFloatBuffer(), F32, 2), "byte order");
        assertRefused(INVALID_INPUT, () -> Tensor.wrap(FloatBuffer.allocate(2), I32, 2), "FloatBuffer", "I32");
        assertThat(Tensor.wrap(bytes, U8, 9).size()).isEqualTo(9);
        bytes.order(ByteOrder.nativeOrder()).putFloat(1, 3).putFloat(5, 4).position(1);
        assertThat(Tensor.wrap(bytes, F32, 2).toFloatArray()).containsExactly(3, 4);
    }

    @Test
    void aShapeMustFitItsMemoryAndTheLimits() {
        MemorySegment memory = counting(6).segment();
        assertRefused(INVALID_INPUT, () -> Tensor.wrap(new float[6], 2, 2), "[2, 2]", "4 elements", "has 6");
        assertRefused(INVALID_INPUT, () -> Tensor.wrap(memory, F32, 7), "28 bytes", "has 24");
        assertRefused(INVALID_INPUT, () -> Tensor.wrap(memory, F32, -2, -3), "negative");
        assertRefused(INVALID_INPUT, () -> Tensor.wrap(memory, F32, new long[] {2}, new long[] {-1}), "[-1]");
        assertRefused(
                INVALID_INPUT, () -> Tensor.wrap(memory, F32, new long[] {2, 3}, new long[] {1}), "each dimension");
        assertRefused(
                INVALID_INPUT,
                () -> Tensor.wrap(memory, F32, new long[] {(1 << 20) + 1}, new long[] {1L << 44}),
                "needs");
        assertRefused(TOO_LONG, () -> Tensor.zeros(F32, 1, 1, 1, 1, 1, 1, 1, 1, 1), "8 dimensions");
        assertRefused(TOO_LONG, () -> Tensor.zeros(F32, 1L << 31), "2147483647");
        assertRefused(TOO_LONG, () -> Tensor.wrap(new float[0], 1 << 16, 1 << 16, 1 << 16, 1 << 16), "2^44");
        assertRefused(TOO_LONG, () -> counting(1).broadcastTo(1 << 16, 1 << 16).toFloatArray(), "Java array");
    }

    @Test
    void viewsReadTheElementsThatTheyName() {
        Tensor matrix = counting(2, 3);
        assertThat(matrix.transpose(0, -1).toFloatArray()).containsExactly(0, 3, 1, 4, 2, 5);
        assertThat(matrix.slice(-1, 1, 3).toFloatArray()).containsExactly(1, 2, 4, 5);
        assertThat(matrix.slice(0, 2, 2).toFloatArray()).isEmpty();
        assertThat(matrix.slice(1, 2, 3).broadcastTo(1, 2, 2).toFloatArray()).containsExactly(2, 2, 5, 5);
        assertThat(Tensor.copyOf(matrix.transpose(0, 1)).strides()).containsExactly(2, 1);
        assertRefused(INVALID_INPUT, () -> matrix.slice(1, 2, 4), "F32[2, 3]", "from 2 up to 4");
        assertRefused(INVALID_INPUT, () -> matrix.transpose(0, 2), "no dimension 2");
        assertRefused(INVALID_INPUT, () -> matrix.broadcastTo(3), "F32[2, 3]", "[3]");
        assertRefused(INVALID_INPUT, () -> matrix.reshape(4), "F32[2, 3]", "[4]");
        assertRefused(INVALID_INPUT, () -> matrix.transpose(0, 1).reshape(6), "Tensor.copyOf");
        assertRefused(INVALID_INPUT, matrix::toIntArray, "does not hold integers");
    }

    /** Each element of a counting tensor is its own offset, so the elements show whether any strides would do. */
    @Test
    void reshapeKeepsTheOrderAndIsRefusedOnlyWhereNoStridesWouldDo() {
        SplittableRandom random = new SplittableRandom(1);
        Tensor whole = counting(2, 4, 3, 6);
        for (int trial = 0; trial < 2000; trial++) {
            int cut = random.nextInt(4);
            Tensor view = whole.slice(cut, random.nextInt(2), whole.shape(cut))
                    .transpose(random.nextInt(4), random.nextInt(4));
            long[] shape = {1, 1, 1};
            for (long rest = view.size(), prime = 2; rest > 1; prime++) {
                for (; rest % prime == 0; rest /= prime) {
                    shape[random.nextInt(3)] *= prime;
                }
            }
            float[] elements = view.toFloatArray();
            if (evenlySpaced(elements, shape)) {
                assertThat(view.reshape(shape).toFloatArray()).isEqualTo(elements);
            } else {
                assertRefused(INVALID_INPUT, () -> view.reshape(shape), "cannot be viewed");
            }
        }
    }

    private static boolean evenlySpaced(float[] offsets, long[] shape) {
        int step = offsets.length;
        for (long extent : shape) {
            step /= (int) extent;
            for (int i = 0; i < offsets.length; i++) {
                if (i / step % extent > 0 && offsets[i] - offsets[i - step] != offsets[step] - offsets[0]) {
                    return false;
                }
            }
        }
        return true;
    }

    @Test
    void theDigestIsTheSha256OfLittleEndianFloatsWithOneNaN() throws NoSuchAlgorithmException {
        float[] values = AwkwardValues.floats(1, 4099);
        ByteBuffer bytes = ByteBuffer.allocate(4 * values.length).order(ByteOrder.LITTLE_ENDIAN);
        values[0] = Float.intBitsToFloat(0xffc12345);
        for (float value : values) {
            bytes.putInt(Float.isNaN(value) ? 0x7fc00000 : Float.floatToRawIntBits(value));
        }
        assertThat(Tensor.wrap(values, values.length).digest())
                .isEqualTo(HexFormat.of()
                        .formatHex(MessageDigest.getInstance("SHA-256").digest(bytes.array())));
    }

    @Test
    @SuppressWarnings("MustBeClosedChecker") // The test uses the memory after closing it.
    void aClosedArenaIsRefused() {
        Arena arena = Arena.ofShared();
        Tensor tensor = Tensor.zeros(arena, F32, 3);
        arena.close();
        assertRefused(CLOSED, tensor::toFloatArray, "F32[3]", "closed");
        assertRefused(CLOSED, tensor::digest, "closed");
        assertRefused(CLOSED, () -> Tensor.zeros(arena, F32, 3), "closed");
    }
}
