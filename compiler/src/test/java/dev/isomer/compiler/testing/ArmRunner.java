package dev.isomer.compiler.testing;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;

/**
 * A tiny AArch64 program under qemu, which shares a mapped file with this JVM and calls the code that is put there. A call's
 * memory is copied to the file and back. Each piece keeps its place within a page and has a page without access on either side, so
 * an operand that touches a guard page here does so there. The program ends with its standard input.
 */
final class ArmRunner implements AutoCloseable {
    private static final long BASE = 1L << 36;
    private static final long CODE_BYTES = 1L << 28;
    private static final long FILE_BYTES = 1L << 31;
    private static final long PAGE = 4096;
    private static final long MPROTECT = 226;

    /** The FPCR that every call finds: flush to zero, default NaN, other half floats, and rounding towards zero. */
    private static final long HOSTILE_FPCR = 0x07c00000;

    /** An ELF file. A command is six words: the number of a system call or the address of a function, and five arguments. */
    private static final String PROGRAM = """
            elf:    .ascii "\\177ELF"; .byte 2, 1, 1, 0; .quad 0; .hword 2, 183; .word 1
                    .quad 0x400000 + start - elf, 64, 0; .word 0; .hword 64, 56, 1, 0, 0, 0
                    .word 1, 5; .quad 0, 0x400000, 0x400000, end - elf, end - elf, 4096
            start:  mov x0, -100; ldr x1, [sp, 16]; mov x2, 2; mov x8, 56; svc 0            // openat(argv[1])
                    mov x4, x0; mov x0, %d; mov x1, %d; mov x2, 0; mov x3, 0x11; mov x5, 0
                    mov x8, 222; svc 0                                                      // mmap, shared and fixed
                    sub sp, sp, 48
            next:   mov x19, 0
            more:   mov x0, 0; add x1, sp, x19; mov x2, 48; sub x2, x2, x19; mov x8, 63; svc 0
                    cmp x0, 0; b.le exit; add x19, x19, x0; cmp x19, 48; b.lt more
                    ldp x8, x0, [sp]; ldp x1, x2, [sp, 16]; ldp x3, x4, [sp, 32]
                    cmp x8, 4095; b.gt call; svc 0; cbz x0, next
            exit:   mov x8, 93; svc 0
            call:   mov x9, %d; msr fpcr, x9; blr x8; mrs x9, fpcr; str x9, [sp]
                    mov x0, 1; mov x1, sp; mov x2, 8; mov x8, 64; svc 0; b next             // answer with FPCR
            end:
            """.formatted(BASE, FILE_BYTES, HOSTILE_FPCR);

    private final Arena arena = Arena.ofShared();
    private final Path program;
    private final Path file;
    private final MemorySegment shared;
    private final Process process;

    /** qemu keeps what it has translated, so no address is used for code twice. */
    private long codeEnd;

    ArmRunner(String cpu) {
        try {
            program = Files.write(Files.createTempFile("isomer-runner", ""), ArmTools.assemble(PROGRAM));
            Files.setPosixFilePermissions(
                    program, java.nio.file.attribute.PosixFilePermissions.fromString("rwx------"));
            file = Files.createTempFile("isomer-shared", "");
            try (FileChannel channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
                shared = channel.map(FileChannel.MapMode.READ_WRITE, 0, FILE_BYTES, arena);
            }
            process = new ProcessBuilder(ArmTools.QEMU.toString(), "-cpu", cpu, program.toString(), file.toString())
                    .redirectError(ProcessBuilder.Redirect.INHERIT)
                    .start();
            send(MPROTECT, BASE, CODE_BYTES, 5);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    /** Returns the address that the code has there. */
    synchronized long load(byte[] code) {
        shared.asSlice(0, CODE_BYTES).asSlice(codeEnd).copyFrom(MemorySegment.ofArray(code));
        long address = BASE + codeEnd;
        codeEnd += Math.ceilDiv(code.length, 64) * 64L;
        return address;
    }

    private void send(long... words) throws IOException {
        ByteBuffer command = ByteBuffer.allocate(48).order(ByteOrder.LITTLE_ENDIAN);
        command.asLongBuffer().put(words);
        process.getOutputStream().write(command.array());
    }

    /** Calls a phase's function. It sees just these operands, its two pieces of scratch, its ticket, and a copy of its arguments. */
    synchronized void call(
            long function, long[] arguments, List<MemorySegment> operands, List<MemorySegment> others, long end) {
        try (Arena local = Arena.ofConfined()) {
            MemorySegment slots = local.allocateFrom(JAVA_LONG, arguments);
            List<MemorySegment> all = Stream.of(operands, others, List.of(slots))
                    .flatMap(List::stream)
                    .toList();
            Map<Long, Long> places = place(all);
            ToLongFunction<MemorySegment> there = segment -> Objects.requireNonNull(places.get(segment.address()));
            for (int i = 0; i < operands.size(); i++) {
                slots.setAtIndex(JAVA_LONG, i, BASE + there.applyAsLong(operands.get(i)));
            }
            all.forEach(segment -> shared.asSlice(there.applyAsLong(segment)).copyFrom(segment));
            long[] pointers = others.stream()
                    .mapToLong(segment -> BASE + there.applyAsLong(segment))
                    .toArray();
            send(function, BASE + there.applyAsLong(slots), pointers[0], pointers[1], pointers[2], end);
            send(MPROTECT, BASE + CODE_BYTES, FILE_BYTES - CODE_BYTES, 0);
            process.getOutputStream().flush();
            byte[] answer = process.getInputStream().readNBytes(Long.BYTES);
            if (answer.length < Long.BYTES) {
                throw new AssertionError("the code ended qemu with status "
                        + process.onExit().join().exitValue());
            } else if (ByteBuffer.wrap(answer).order(ByteOrder.LITTLE_ENDIAN).getLong() != HOSTILE_FPCR) {
                throw new AssertionError("the code did not restore FPCR");
            }
            for (MemorySegment segment : all) {
                MemorySegment after = shared.asSlice(there.applyAsLong(segment), segment.byteSize());
                if (segment.mismatch(after) >= 0) {
                    segment.copyFrom(after);
                }
            }
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    /** Opens pages of the file for the segments, and returns where each address lies in it. Segments that overlap here do so there. */
    private Map<Long, Long> place(List<MemorySegment> segments) throws IOException {
        Map<Long, Long> places = new HashMap<>();
        long shift = 0;
        long reached = -1;
        long free = CODE_BYTES;
        for (MemorySegment segment : segments.stream()
                .sorted(Comparator.comparingLong(MemorySegment::address))
                .toList()) {
            if (segment.address() > reached) {
                shift = free + PAGE - segment.address() / PAGE * PAGE;
            }
            reached = Math.max(reached, segment.address() + segment.byteSize());
            free = Math.ceilDiv(reached + shift, PAGE) * PAGE;
            places.put(segment.address(), segment.address() + shift);
            long first = (segment.address() + shift) / PAGE * PAGE;
            if (free > first) {
                send(MPROTECT, BASE + first, free - first, 3);
            }
        }
        return places;
    }

    @Override
    public void close() {
        process.destroy();
        arena.close();
        try {
            Files.delete(program);
            Files.delete(file);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }
}
