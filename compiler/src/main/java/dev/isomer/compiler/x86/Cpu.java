package dev.isomer.compiler.x86;

import com.github.icedland.iced.x86.Code;
import com.github.icedland.iced.x86.Register;
import dev.isomer.compiler.ir.Intrinsic;
import dev.isomer.compiler.machine.Insn.Fixed;
import dev.isomer.compiler.machine.Insn.Mem;
import dev.isomer.compiler.system.NativeCall;
import dev.isomer.compiler.system.OperatingSystem;
import dev.isomer.compiler.system.OperatingSystem.CallingConvention;
import dev.isomer.runtime.IsomerException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** What this CPU can run, from CPUID and from the registers that the OS saves. HotSpot's flags play no part. */
final class Cpu {
    private static final int FMA_OSXSAVE_AVX_F16C = 1 << 12 | 1 << 27 | 1 << 28 | 1 << 29;
    private static final int AVX2_BMI2 = 1 << 5 | 1 << 8;
    private static final int AVX512_F_DQ_BW_VL = 1 << 16 | 1 << 17 | 1 << 30 | 1 << 31;
    private static final int AVX512_VNNI = 1 << 11;
    private static final int AVX512_VPOPCNTDQ = 1 << 14;
    private static final int AVX_VNNI = 1 << 4;
    /** "Auth", of "AuthenticAMD". */
    private static final int VENDOR_AMD = 0x68747541;

    // The family is the sum of two fields.
    private static final int FAMILY = 0xff << 20 | 0xf << 8;
    private static final int FAMILY_1AH = 0xb << 20 | 0xf << 8;

    private static final int YMM_STATE = 0x06;
    private static final int ZMM_STATE = 0xe6;

    private static final Cpu HOST = new Cpu();

    private Optional<String> withoutAvx2;
    private Optional<String> withoutAvx512;
    private boolean avxVnni;
    private boolean avx512Vnni;
    private boolean avx512Popcount;
    private boolean amd;
    private boolean zen5;

    private Cpu() {
        String architecture = System.getProperty("os.arch", "unknown");
        withoutAvx2 = Optional.of("it needs x86-64, and this JVM is for " + architecture);
        withoutAvx512 = withoutAvx2;
        if (!architecture.equals("amd64") && !architecture.equals("x86_64")) {
            return;
        }
        try (Arena arena = Arena.ofConfined()) {
            probe(arena.allocate(16, 4));
        } catch (IsomerException refusal) {
            withoutAvx2 = Optional.of(String.valueOf(refusal.getMessage()));
            withoutAvx512 = withoutAvx2;
        }
    }

    static Optional<String> lacks(Isa isa) {
        return isa == Isa.AVX2 ? HOST.withoutAvx2 : HOST.withoutAvx512;
    }

    static boolean hasVnni(Isa isa) {
        return isa == Isa.AVX2 ? HOST.avxVnni : HOST.avx512Vnni;
    }

    /** On Zen 5, {@code PREFETCHNTA} makes decoding about a tenth faster. It has not been timed on other cores. */
    static boolean streams() {
        return HOST.zen5;
    }

    /** Two of a Zen core's four vector units multiply. On Intel's, masks and shifts take turns with the multiplications. */
    static boolean hasSpareIntegerUnits() {
        return HOST.amd;
    }

    /** Returns the intrinsics that this CPU adds to an instruction set. */
    static Set<Intrinsic> extensions(Isa isa) {
        Set<Intrinsic> extensions = EnumSet.noneOf(Intrinsic.class);
        if (hasVnni(isa)) {
            extensions.add(Intrinsic.DOT_BYTES);
            extensions.add(Intrinsic.DOT_SHORTS);
        }
        if (isa == Isa.AVX512 && HOST.avx512Popcount) {
            extensions.add(Intrinsic.COUNT_BITS);
        }
        return extensions;
    }

    private void probe(MemorySegment answer) {
        MemorySegment cpuid = query(Code.CPUID);
        boolean hasLeaf7 = ask(cpuid, 0, answer)[0] >= 7;
        int basic = ask(cpuid, 1, answer)[2];
        int[] leaf7 = hasLeaf7 ? ask(cpuid, 7, answer) : new int[4];
        int extended = leaf7[1];
        amd = ask(cpuid, 0, answer)[1] == VENDOR_AMD;
        zen5 = amd && (ask(cpuid, 1, answer)[0] & FAMILY) == FAMILY_1AH;
        avx512Vnni = has(leaf7[2], AVX512_VNNI);
        avx512Popcount = has(leaf7[2], AVX512_VPOPCNTDQ);
        // EAX of subleaf 0 is the number of the last subleaf.
        avxVnni = leaf7[0] >= 1 && has(ask(cpuid, 7, 1, answer)[0], AVX_VNNI);
        boolean avx2 = has(basic, FMA_OSXSAVE_AVX_F16C) && has(extended, AVX2_BMI2);
        int saved = avx2 ? ask(query(Code.XGETBV), 0, answer)[0] : 0;
        withoutAvx2 = verdict(avx2, has(saved, YMM_STATE), "AVX2 with FMA, F16C and BMI2");
        withoutAvx512 =
                verdict(avx2 && has(extended, AVX512_F_DQ_BW_VL), has(saved, ZMM_STATE), "AVX-512 F, DQ, BW and VL");
    }

    private static boolean has(int bits, int wanted) {
        return (bits & wanted) == wanted;
    }

    private static Optional<String> verdict(boolean inCpu, boolean inOs, String features) {
        if (inCpu && inOs) {
            return Optional.empty();
        }
        return Optional.of(inCpu ? "the OS does not save the registers of " + features : "the CPU lacks " + features);
    }

    private static int[] ask(MemorySegment query, int leaf, MemorySegment answer) {
        return ask(query, leaf, 0, answer);
    }

    private static int[] ask(MemorySegment query, int leaf, int subleaf, MemorySegment answer) {
        NativeCall.call(query, leaf, subleaf, answer.address());
        return answer.toArray(ValueLayout.JAVA_INT);
    }

    /** Returns {@code void query(int eax, int ecx, int *answer)}, which stores EAX, EBX, ECX and EDX. */
    private static MemorySegment query(int instruction) {
        Function f = new Function(Isa.AVX2);
        Fixed answer = new Fixed(Register.R8);
        Fixed preserved = new Fixed(Register.R9);
        f.writes(Code.MOV_R64_RM64, preserved, new Fixed(Register.RBX));
        f.writes(Code.MOV_R64_RM64, answer, Function.RDX);
        f.writes(Code.MOV_R64_RM64, Function.RAX, new Fixed(Register.RDI));
        f.writes(Code.MOV_R64_RM64, new Fixed(Register.RCX), new Fixed(Register.RSI));
        f.reads(instruction);
        long offset = 0;
        for (int register : List.of(Register.EAX, Register.EBX, Register.ECX, Register.EDX)) {
            f.reads(Code.MOV_RM32_R32, new Mem(answer, null, 1, offset), new Fixed(register));
            offset += Integer.BYTES;
        }
        f.writes(Code.MOV_R64_RM64, new Fixed(Register.RBX), preserved);
        OperatingSystem system = OperatingSystem.host();
        Assembler assembler = new Assembler(Isa.AVX2, new byte[0]);
        if (system.convention() == CallingConvention.WINDOWS) {
            WindowsImage image = new WindowsImage(assembler);
            int entry = image.append(f.code, 0);
            int functions = image.finish();
            return system.executable(Arena.ofAuto(), assembler.bytes(), functions)
                    .asSlice(entry);
        }
        f.reads(Code.RETNQ);
        assembler.append(f.code);
        return system.executable(Arena.ofAuto(), assembler.bytes());
    }
}
