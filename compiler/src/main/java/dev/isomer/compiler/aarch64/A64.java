package dev.isomer.compiler.aarch64;

import dev.isomer.compiler.machine.Insn;
import java.util.List;

/**
 * Every form of instruction that the back end emits: its fixed bits, and its syntax. Braces in the syntax hold a {@link
 * BitField}, one for each operand, and parentheses stand for the assembler's own braces.
 */
@SuppressWarnings("ImmutableEnumChecker") // The list of fields cannot be changed.
public enum A64 {
    // Integers
    MOVZ(0xd2800000, "movz x{d}, #{u16@5}, lsl #{u2@21*16}"),
    MOVN(0x92800000, "movn x{d}, #{u16@5}, lsl #{u2@21*16}"),
    MOVK(0xf2800000, "movk x{d}, #{u16@5}, lsl #{u2@21*16}"),
    ADD_IMM(0x91000000, "add {D}, {N}, #{u12@10}, lsl #{u1@22*12}"),
    SUB_IMM(0xd1000000, "sub {D}, {N}, #{u12@10}, lsl #{u1@22*12}"),
    SUBS_IMM(0xf1000000, "subs x{d}, {N}, #{u12@10}"),
    ADD(0x8b000000, "add x{d}, x{n}, x{m}, lsl #{u6@10}"),
    SUB(0xcb000000, "sub x{d}, x{n}, x{m}, lsl #{u6@10}"),
    SUBS(0xeb000000, "subs x{d}, x{n}, x{m}"),
    AND(0x8a000000, "and x{d}, x{n}, x{m}"),
    ORR(0xaa000000, "orr x{d}, x{n}, x{m}"),
    EOR(0xca000000, "eor x{d}, x{n}, x{m}"),
    UMULH(0x9bc07c00, "umulh x{d}, x{n}, x{m}"),
    SDIV(0x9ac00c00, "sdiv x{d}, x{n}, x{m}"),
    MADD(0x9b000000, "madd x{d}, x{n}, x{m}, x{a}"),
    MSUB(0x9b008000, "msub x{d}, x{n}, x{m}, x{a}"),
    ASR(0x9340fc00, "asr x{d}, x{n}, #{u6@16}"),
    UBFM(0xd3400000, "ubfm x{d}, x{n}, #0, #{u6@10}"),
    SXTW(0x93407c00, "sxtw x{d}, w{n}"),
    CSEL_NE(0x9a801000, "csel x{d}, x{n}, x{m}, ne"),
    CSEL_LT(0x9a80b000, "csel x{d}, x{n}, x{m}, lt"),
    CSEL_GT(0x9a80c000, "csel x{d}, x{n}, x{m}, gt"),

    // Control. A branch's distance is in bytes from the branch itself.
    B(0x14000000, "b #{s26@0*4}"),
    B_EQ(0x54000000, "b.eq #{s19@5*4}"),
    B_GE(0x5400000a, "b.ge #{s19@5*4}"),
    B_LT(0x5400000b, "b.lt #{s19@5*4}"),
    B_GT(0x5400000c, "b.gt #{s19@5*4}"),
    CBZ(0xb4000000, "cbz x{d}, #{s19@5*4}"),
    CBNZ(0xb5000000, "cbnz x{d}, #{s19@5*4}"),
    BR(0xd61f0000, "br x{n}"),
    RET(0xd65f03c0, "ret"),
    READ_FPCR(0xd53b4400, "mrs x{d}, fpcr"),
    WRITE_FPCR(0xd51b4400, "msr fpcr, x{d}"),
    LDAXR(0xc85ffc00, "ldaxr x{d}, [{N}]"),
    STLXR(0xc800fc00, "stlxr w{m}, x{d}, [{N}]"),
    CLREX(0xd5033f5f, "clrex"),

    // Loads and stores of integers
    LDRB(0x39400000, "ldrb w{d}, [{N}, #{u12@10*1}]"),
    LDRSB(0x39800000, "ldrsb x{d}, [{N}, #{u12@10*1}]"),
    LDRH(0x79400000, "ldrh w{d}, [{N}, #{u12@10*2}]"),
    LDRSH(0x79800000, "ldrsh x{d}, [{N}, #{u12@10*2}]"),
    LDRSW(0xb9800000, "ldrsw x{d}, [{N}, #{u12@10*4}]"),
    LDR_X(0xf9400000, "ldr x{d}, [{N}, #{u12@10*8}]"),
    STR_X(0xf9000000, "str x{d}, [{N}, #{u12@10*8}]"),
    LDP_X(0xa9400000, "ldp x{d}, x{a}, [{N}, #{s7@15*8}]"),
    STP_X(0xa9000000, "stp x{d}, x{a}, [{N}, #{s7@15*8}]"),
    STP_X_PRE(0xa9800000, "stp x{d}, x{a}, [{N}, #{s7@15*8}]!"),
    LDP_X_POST(0xa8c00000, "ldp x{d}, x{a}, [{N}], #{s7@15*8}"),
    PRFM_L1(0xf9800000, "prfm pldl1keep, [{N}, #{u12@10*8}]"),
    PRFM_L2(0xf9800002, "prfm pldl2keep, [{N}, #{u12@10*8}]"),

    // Loads and stores of vectors
    LDR_B(0x3d400000, "ldr b{d}, [{N}, #{u12@10*1}]"),
    LDR_H(0x7d400000, "ldr h{d}, [{N}, #{u12@10*2}]"),
    LDR_S(0xbd400000, "ldr s{d}, [{N}, #{u12@10*4}]"),
    LDR_D(0xfd400000, "ldr d{d}, [{N}, #{u12@10*8}]"),
    LDR_Q(0x3dc00000, "ldr q{d}, [{N}, #{u12@10*16}]"),
    STR_B(0x3d000000, "str b{d}, [{N}, #{u12@10*1}]"),
    STR_H(0x7d000000, "str h{d}, [{N}, #{u12@10*2}]"),
    STR_S(0xbd000000, "str s{d}, [{N}, #{u12@10*4}]"),
    STR_D(0xfd000000, "str d{d}, [{N}, #{u12@10*8}]"),
    STR_Q(0x3d800000, "str q{d}, [{N}, #{u12@10*16}]"),
    LDUR_S(0xbc400000, "ldur s{d}, [{N}, #{s9@12}]"),
    LDUR_D(0xfc400000, "ldur d{d}, [{N}, #{s9@12}]"),
    LDUR_Q(0x3cc00000, "ldur q{d}, [{N}, #{s9@12}]"),
    STUR_Q(0x3c800000, "stur q{d}, [{N}, #{s9@12}]"),
    LDR_Q_POST(0x3cc00400, "ldr q{d}, [{N}], #{s9@12}"),
    LDR_Q_LITERAL(0x9c000000, "ldr q{d}, #{s19@5*4}"),
    LDP_D(0x6d400000, "ldp d{d}, d{a}, [{N}, #{s7@15*8}]"),
    STP_D(0x6d000000, "stp d{d}, d{a}, [{N}, #{s7@15*8}]"),
    LDP_Q(0xad400000, "ldp q{d}, q{a}, [{N}, #{s7@15*16}]"),
    STP_Q(0xad000000, "stp q{d}, q{a}, [{N}, #{s7@15*16}]"),
    LDP_Q_POST(0xacc00000, "ldp q{d}, q{a}, [{N}], #{s7@15*16}"),
    LD1_B(0x0d400000, "ld1 (v{d}.b)[{u2@10}], [{N}]"),
    LD1_H(0x0d404000, "ld1 (v{d}.h)[{u2@11}], [{N}]"),
    LD1_S(0x0d408000, "ld1 (v{d}.s)[{u1@30,1@12}], [{N}]"),
    LD1_D(0x0d408400, "ld1 (v{d}.d)[{u1@30}], [{N}]"),
    ST1_B(0x0d000000, "st1 (v{d}.b)[{u2@10}], [{N}]"),
    ST1_H(0x0d004000, "st1 (v{d}.h)[{u2@11}], [{N}]"),
    ST1_S(0x0d008000, "st1 (v{d}.s)[{u1@30,1@12}], [{N}]"),

    // Moves between lanes and registers
    MOVI_ZERO(0x6f00e400, "movi v{d}.2d, #0"),
    MOVI_16B(0x4f00e400, "movi v{d}.16b, #{u3@16,5@5}"),
    DUP_4S(0x4e040400, "dup v{d}.4s, v{n}.s[{u2@19}]"),
    DUP_2D(0x4e080400, "dup v{d}.2d, v{n}.d[{u1@20}]"),
    DUP_W(0x4e040c00, "dup v{d}.4s, w{n}"),
    DUP_X(0x4e080c00, "dup v{d}.2d, x{n}"),
    SMOV_S(0x4e042c00, "smov x{d}, v{n}.s[{u2@19}]"),
    UMOV_D(0x4e083c00, "umov x{d}, v{n}.d[{u1@20}]"),
    ZIP1_4S(0x4e803800, "zip1 v{d}.4s, v{n}.4s, v{m}.4s"),
    ZIP1_2D(ZIP1_4S),
    ZIP2_4S(0x4e807800, "zip2 v{d}.4s, v{n}.4s, v{m}.4s"),
    ZIP2_2D(ZIP2_4S),
    UZP1_4S(0x4e801800, "uzp1 v{d}.4s, v{n}.4s, v{m}.4s"),
    UZP2_4S(0x4e805800, "uzp2 v{d}.4s, v{n}.4s, v{m}.4s"),
    TBL(0x4e000000, "tbl v{d}.16b, (v{n}.16b), v{m}.16b"),

    // Vectors of integers
    AND_16B(0x4e201c00, "and v{d}.16b, v{n}.16b, v{m}.16b"),
    BIC_16B(0x4e601c00, "bic v{d}.16b, v{n}.16b, v{m}.16b"),
    ORR_16B(0x4ea01c00, "orr v{d}.16b, v{n}.16b, v{m}.16b"),
    EOR_16B(0x6e201c00, "eor v{d}.16b, v{n}.16b, v{m}.16b"),
    BSL_16B(0x6e601c00, "bsl v{d}.16b, v{n}.16b, v{m}.16b"),
    BIT_16B(0x6ea01c00, "bit v{d}.16b, v{n}.16b, v{m}.16b"),
    ADD_4S(0x4ea08400, "add v{d}.4s, v{n}.4s, v{m}.4s"),
    ADD_2D(ADD_4S),
    SUB_4S(0x6ea08400, "sub v{d}.4s, v{n}.4s, v{m}.4s"),
    SUB_2D(SUB_4S),
    CMEQ_4S(0x6ea08c00, "cmeq v{d}.4s, v{n}.4s, v{m}.4s"),
    CMEQ_2D(CMEQ_4S),
    CMGT_4S(0x4ea03400, "cmgt v{d}.4s, v{n}.4s, v{m}.4s"),
    CMGT_2D(CMGT_4S),
    CMGE_4S(0x4ea03c00, "cmge v{d}.4s, v{n}.4s, v{m}.4s"),
    CMGE_2D(CMGE_4S),
    SSHL_4S(0x4ea04400, "sshl v{d}.4s, v{n}.4s, v{m}.4s"),
    SSHL_2D(SSHL_4S),
    USHL_4S(0x6ea04400, "ushl v{d}.4s, v{n}.4s, v{m}.4s"),
    USHL_2D(USHL_4S),
    NEG_4S(0x6ea0b800, "neg v{d}.4s, v{n}.4s"),
    NEG_2D(NEG_4S),
    MUL_4S(0x4ea09c00, "mul v{d}.4s, v{n}.4s, v{m}.4s"),
    MLA_4S(0x4ea09400, "mla v{d}.4s, v{n}.4s, v{m}.4s"),
    SMIN_4S(0x4ea06c00, "smin v{d}.4s, v{n}.4s, v{m}.4s"),
    SMAX_4S(0x4ea06400, "smax v{d}.4s, v{n}.4s, v{m}.4s"),
    ADDP_4S(0x4ea0bc00, "addp v{d}.4s, v{n}.4s, v{m}.4s"),
    MUL_LANE(0x4f808000, "mul v{d}.4s, v{n}.4s, v{m}.s[{u1@11,1@21}]"),
    MLA_LANE(0x6f800000, "mla v{d}.4s, v{n}.4s, v{m}.s[{u1@11,1@21}]"),
    SHL_4S(0x4f205400, "shl v{d}.4s, v{n}.4s, #{u5@16}"),
    SHL_2D(0x4f405400, "shl v{d}.2d, v{n}.2d, #{u6@16}"),
    SSHR_4S(0x4f200400, "sshr v{d}.4s, v{n}.4s, #{r5@16}"),
    SSHR_2D(0x4f400400, "sshr v{d}.2d, v{n}.2d, #{r6@16}"),
    USHR_4S(0x6f200400, "ushr v{d}.4s, v{n}.4s, #{r5@16}"),
    USHR_2D(0x6f400400, "ushr v{d}.2d, v{n}.2d, #{r6@16}"),
    USHR_16B(0x6f080400, "ushr v{d}.16b, v{n}.16b, #{r3@16}"),
    CNT(0x4e205800, "cnt v{d}.16b, v{n}.16b"),
    UADDLP_8H(0x6e202800, "uaddlp v{d}.8h, v{n}.16b"),
    UADDLP_4S(0x6e602800, "uaddlp v{d}.4s, v{n}.8h"),
    UADDLP_2D(0x6ea02800, "uaddlp v{d}.2d, v{n}.4s"),
    SADDLP_4S(0x4e602800, "saddlp v{d}.4s, v{n}.8h"),

    // Products of bytes
    SMULL(0x0e20c000, "smull v{d}.8h, v{n}.8b, v{m}.8b"),
    SMULL2(0x4e20c000, "smull2 v{d}.8h, v{n}.16b, v{m}.16b"),
    SMLAL(0x0e208000, "smlal v{d}.8h, v{n}.8b, v{m}.8b"),
    SMLAL2(0x4e208000, "smlal2 v{d}.8h, v{n}.16b, v{m}.16b"),
    SDOT(0x4e809400, "sdot v{d}.4s, v{n}.16b, v{m}.16b"),
    USDOT(0x4e809c00, "usdot v{d}.4s, v{n}.16b, v{m}.16b"),
    SDOT_LANE(0x4f80e000, "sdot v{d}.4s, v{n}.16b, v{m}.4b[{u1@11,1@21}]"),
    USDOT_LANE(0x4f80f000, "usdot v{d}.4s, v{n}.16b, v{m}.4b[{u1@11,1@21}]"),
    SUDOT_LANE(0x4f00f000, "sudot v{d}.4s, v{n}.16b, v{m}.4b[{u1@11,1@21}]"),

    // Vectors of floats
    FADD_4S(0x4e20d400, "fadd v{d}.4s, v{n}.4s, v{m}.4s"),
    FADD_2D(FADD_4S),
    FSUB_4S(0x4ea0d400, "fsub v{d}.4s, v{n}.4s, v{m}.4s"),
    FSUB_2D(FSUB_4S),
    FMUL_4S(0x6e20dc00, "fmul v{d}.4s, v{n}.4s, v{m}.4s"),
    FMUL_2D(FMUL_4S),
    FDIV_4S(0x6e20fc00, "fdiv v{d}.4s, v{n}.4s, v{m}.4s"),
    FDIV_2D(FDIV_4S),
    FMIN_4S(0x4ea0f400, "fmin v{d}.4s, v{n}.4s, v{m}.4s"),
    FMIN_2D(FMIN_4S),
    FMAX_4S(0x4e20f400, "fmax v{d}.4s, v{n}.4s, v{m}.4s"),
    FMAX_2D(FMAX_4S),
    FMLA_4S(0x4e20cc00, "fmla v{d}.4s, v{n}.4s, v{m}.4s"),
    FMLA_2D(FMLA_4S),
    FCMEQ_4S(0x4e20e400, "fcmeq v{d}.4s, v{n}.4s, v{m}.4s"),
    FCMEQ_2D(FCMEQ_4S),
    FCMGE_4S(0x6e20e400, "fcmge v{d}.4s, v{n}.4s, v{m}.4s"),
    FCMGE_2D(FCMGE_4S),
    FCMGT_4S(0x6ea0e400, "fcmgt v{d}.4s, v{n}.4s, v{m}.4s"),
    FCMGT_2D(FCMGT_4S),
    FNEG_4S(0x6ea0f800, "fneg v{d}.4s, v{n}.4s"),
    FNEG_2D(FNEG_4S),
    FABS_4S(0x4ea0f800, "fabs v{d}.4s, v{n}.4s"),
    FABS_2D(FABS_4S),
    FSQRT_4S(0x6ea1f800, "fsqrt v{d}.4s, v{n}.4s"),
    FSQRT_2D(FSQRT_4S),
    FRINTM_4S(0x4e219800, "frintm v{d}.4s, v{n}.4s"),
    FRINTM_2D(FRINTM_4S),
    FRINTN_4S(0x4e218800, "frintn v{d}.4s, v{n}.4s"),
    FRINTN_2D(FRINTN_4S),
    FCVTZS_4S(0x4ea1b800, "fcvtzs v{d}.4s, v{n}.4s"),
    FCVTZS_2D(FCVTZS_4S),
    SCVTF_4S(0x4e21d800, "scvtf v{d}.4s, v{n}.4s"),
    SCVTF_2D(SCVTF_4S),
    FMUL_LANE_4S(0x4f809000, "fmul v{d}.4s, v{n}.4s, v{m}.s[{u1@11,1@21}]"),
    FMUL_LANE_2D(0x4fc09000, "fmul v{d}.2d, v{n}.2d, v{m}.d[{u1@11}]"),
    FMLA_LANE_4S(0x4f801000, "fmla v{d}.4s, v{n}.4s, v{m}.s[{u1@11,1@21}]"),
    FMLA_LANE_2D(0x4fc01000, "fmla v{d}.2d, v{n}.2d, v{m}.d[{u1@11}]"),

    // Changes of width. Those with a 2 read the upper half of their source.
    SXTL_4S(0x0f10a400, "sxtl v{d}.4s, v{n}.4h"),
    SXTL2_4S(0x4f10a400, "sxtl2 v{d}.4s, v{n}.8h"),
    UXTL_4S(0x2f10a400, "uxtl v{d}.4s, v{n}.4h"),
    UXTL2_4S(0x6f10a400, "uxtl2 v{d}.4s, v{n}.8h"),
    FCVTL_4S(0x0e217800, "fcvtl v{d}.4s, v{n}.4h"),
    FCVTL2_4S(0x4e217800, "fcvtl2 v{d}.4s, v{n}.8h"),
    SHLL_4S(0x2e613800, "shll v{d}.4s, v{n}.4h, #16"),
    SHLL2_4S(0x6e613800, "shll2 v{d}.4s, v{n}.8h, #16"),
    SXTL_8H(0x0f08a400, "sxtl v{d}.8h, v{n}.8b"),
    UXTL_8H(0x2f08a400, "uxtl v{d}.8h, v{n}.8b"),
    SXTL_2D(0x0f20a400, "sxtl v{d}.2d, v{n}.2s"),
    FCVTL_2D(0x0e617800, "fcvtl v{d}.2d, v{n}.2s"),
    XTN_8B(0x0e212800, "xtn v{d}.8b, v{n}.8h"),
    XTN_4H(0x0e612800, "xtn v{d}.4h, v{n}.4s"),
    XTN_2S(0x0ea12800, "xtn v{d}.2s, v{n}.2d"),
    SQXTN_2S(0x0ea14800, "sqxtn v{d}.2s, v{n}.2d"),
    FCVTN_4H(0x0e216800, "fcvtn v{d}.4h, v{n}.4s"),
    FCVTN_2S(0x0e616800, "fcvtn v{d}.2s, v{n}.2d"),
    SCVTF_X(0x9e220000, "scvtf s{d}, x{n}");

    private static final A64[] ALL = values();

    final int bits;
    final String syntax;
    final List<BitField> fields;

    A64(int bits, String syntax) {
        this.bits = bits;
        this.syntax = syntax;
        this.fields = BitField.allIn(syntax);
    }

    /** The same operation on two lanes of 64 bits. */
    A64(A64 narrow) {
        this(narrow.bits | 1 << 22, narrow.syntax.replace(".4s", ".2d"));
    }

    /** Returns the number that stands for it in an {@link Insn}. */
    @SuppressWarnings("EnumOrdinal") // It never leaves the process.
    int code() {
        return ordinal();
    }

    static A64 of(Insn insn) {
        return ALL[insn.code];
    }

    /** Returns whether its last field can hold an offset. */
    boolean holds(long offset) {
        return fields.getLast().holds(offset);
    }

    /** Returns the load or store whose offset is any small number of bytes, or this one if it has no such form. */
    A64 unscaled() {
        return switch (this) {
            case LDR_S -> LDUR_S;
            case LDR_D -> LDUR_D;
            case LDR_Q -> LDUR_Q;
            case STR_Q -> STUR_Q;
            default -> this;
        };
    }

    /** Returns whether this load or store, in either form, reaches an offset from its base. */
    boolean reaches(long offset) {
        return holds(offset) || unscaled().holds(offset);
    }
}
