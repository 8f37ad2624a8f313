package dev.isomer.compiler.testing;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.isomer.compiler.aarch64.NeonCode;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Holds emitted code to the rules that qemu does not enforce. It reads LLVM's disassembly for one CPU, which refuses an instruction
 * that the CPU lacks. A function must be a prologue, a body that leaves the stack pointer and FPCR alone, and an epilogue.
 */
public final class NeonChecker {
    private static final Pattern RECORD = Pattern.compile("stp x29, x30, \\[sp, #-(\\d+)]!");
    private static final Pattern SAVE = Pattern.compile("stp ([xd]\\d+), ([xd]\\d+), \\[sp, #(\\d+)]");
    private static final Pattern RESERVE = Pattern.compile("sub sp, sp, #(\\d+)(, lsl #12)?");
    private static final Pattern IN_FRAME =
            Pattern.compile("(?:ld|st)(p|r|ur) ([xq])\\w+, (?:\\w+, )?\\[sp(?:, #(\\d+))?]");
    private static final Pattern BRANCH = Pattern.compile("(?:b|b\\.\\w+|cbn?z \\w+,) #(-?\\d+)");
    private static final Pattern REGISTER = Pattern.compile("\\b([xwvqdshb])(\\d+)\\b");
    private static final Pattern CLEARS_FPCR =
            Pattern.compile("mrs (x\\d+), FPCR;str \\1, (\\[sp, #\\d+]);cbz \\1, #8;msr FPCR, xzr");
    private static final Pattern RESTORES_FPCR =
            Pattern.compile("ldr (x\\d+), (\\[sp, #\\d+]);cbz \\1, #8;msr FPCR, \\1");

    private final List<String> lines;
    private final Set<String> saved = new HashSet<>();
    private long spills;

    private NeonChecker(List<String> lines) {
        this.lines = lines;
    }

    /** Returns the words of each phase's function. */
    public static List<int[]> functions(NeonCode code) {
        ByteBuffer bytes = ByteBuffer.wrap(code.bytes()).order(ByteOrder.LITTLE_ENDIAN);
        List<int[]> functions = new ArrayList<>();
        for (int entry : code.entries()) {
            int[] words = new int[code.instructions(functions.size()).size()];
            bytes.position(entry).asIntBuffer().get(words);
            functions.add(words);
        }
        return functions;
    }

    /** Throws {@link AssertionError} at the first rule that a function breaks. */
    public static void check(EmulatedNeon.Core core, List<int[]> functions) {
        for (List<String> lines : disassemble(core, functions)) {
            new NeonChecker(lines).check();
        }
    }

    /** Returns a line for each word of each function. */
    public static List<List<String>> disassemble(EmulatedNeon.Core core, List<int[]> functions) {
        int[] words = functions.stream()
                .flatMapToInt(Arrays::stream)
                .distinct()
                .sorted()
                .toArray();
        StringBuilder input = new StringBuilder();
        for (int word : words) {
            input.append(
                    (word & 0xff) + " " + (word >> 8 & 0xff) + " " + (word >> 16 & 0xff) + " " + (word >>> 24) + "\n");
        }
        byte[] output = ArmTools.run(
                input.toString().getBytes(US_ASCII),
                "llvm-mc-22",
                "--disassemble",
                "-triple=aarch64",
                "-mcpu=" + core.model());
        List<String> texts = new String(output, US_ASCII)
                .lines()
                .map(line -> line.replaceFirst("//.*", "").strip().replace('\t', ' '))
                .filter(line -> !line.isEmpty() && !line.startsWith("."))
                .toList();
        require(texts.size() == words.length, "LLVM printed another number of instructions");
        return functions.stream()
                .map(function -> Arrays.stream(function)
                        .mapToObj(word -> texts.get(Arrays.binarySearch(words, word)))
                        .toList())
                .toList();
    }

    private static void require(boolean holds, String fault) {
        if (!holds) {
            throw new AssertionError(fault);
        }
    }

    private void check() {
        Matcher record = RECORD.matcher(lines.getFirst());
        require(record.matches() && lines.get(1).equals("mov x29, sp"), "x29 is not made a frame pointer");
        int savedBytes = Integer.parseInt(record.group(1));
        List<String> epilogue = new ArrayList<>(List.of("mov sp, x29"));
        int at = 2;
        for (Matcher save = SAVE.matcher(""); save.reset(lines.get(at)).matches(); at++) {
            int place = Integer.parseInt(save.group(3));
            require(
                    place >= 16 && place + 16 <= savedBytes && saved.add("at " + place),
                    "a register is saved in a wrong place");
            saved.addAll(List.of(save.group(1), save.group(2)));
            epilogue.add(lines.get(at).replace("stp", "ldp"));
        }
        for (Matcher reserve = RESERVE.matcher(""); reserve.reset(lines.get(at)).matches(); at++) {
            spills += Long.parseLong(reserve.group(1)) << (reserve.group(2) == null ? 0 : 12);
            require(spills % 16 == 0, "sp is not aligned");
        }
        require(savedBytes % 16 == 0, "sp is not aligned");
        require(savedBytes + spills <= NeonCode.MAX_FRAME_BYTES, "the frame is over the limit");
        epilogue.addAll(List.of("ldp x29, x30, [sp], #" + savedBytes, "ret"));
        int end = lines.size() - epilogue.size();
        require(lines.subList(end, lines.size()).equals(epilogue), "the saved registers are not restored");
        checkBody(at, end);
    }

    private void checkBody(int start, int end) {
        int cleared = lines.indexOf("msr FPCR, xzr") + 1;
        int restoring = end - 3;
        Matcher clears = CLEARS_FPCR.matcher(String.join(";", lines.subList(Math.max(0, cleared - 4), cleared)));
        Matcher restores = RESTORES_FPCR.matcher(String.join(";", lines.subList(restoring, end)));
        require(
                clears.matches() && restores.matches() && clears.group(2).equals(restores.group(2)),
                "FPCR is not cleared and restored");
        for (int at = start; at < end; at++) {
            String line = lines.get(at);
            checkRegisters(line);
            if (line.contains("sp")) {
                Matcher access = IN_FRAME.matcher(line);
                require(access.matches(), "sp is changed or copied: " + line);
                int bytes = (access.group(2).equals("q") ? 16 : 8)
                        * (access.group(1).equals("p") ? 2 : 1);
                require(
                        (access.group(3) == null ? 0 : Long.parseLong(access.group(3))) + bytes <= spills,
                        "it reaches outside its frame: " + line);
            }
            if (at >= cleared && at < restoring) {
                require(!line.contains("FPCR") && !line.contains(clears.group(2)), "FPCR is disturbed: " + line);
                Matcher branch = BRANCH.matcher(line);
                int target = branch.matches() ? at + Integer.parseInt(branch.group(1)) / Integer.BYTES : at;
                boolean leaves = line.startsWith("ret") || line.startsWith("br ") || line.startsWith("bl");
                require(!leaves && target >= cleared && target <= restoring, "it leaves its body: " + line);
            }
        }
    }

    private void checkRegisters(String line) {
        for (Matcher register = REGISTER.matcher(line); register.find(); ) {
            boolean integer = "xw".contains(register.group(1));
            int number = Integer.parseInt(register.group(2));
            if (integer && (number == 18 || number >= 29)) {
                throw new AssertionError("it uses a reserved register: " + line);
            } else if ((integer ? number > 18 : number >= 8 && number < 16)
                    && !saved.contains((integer ? "x" : "d") + number)) {
                throw new AssertionError("it uses a register that it has not saved: " + line);
            }
        }
    }
}
