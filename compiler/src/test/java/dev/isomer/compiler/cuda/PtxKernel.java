package dev.isomer.compiler.cuda;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** One kernel of a PTX module, parsed. A constant has a register of its own, so that every operand is an index. */
final class PtxKernel {
    /** The special registers, which come first. */
    static final List<String> SPECIAL =
            List.of("%tid.x", "%tid.y", "%tid.z", "%ntid.x", "%ntid.y", "%ntid.z", "%ctaid.x");

    /** Where shared memory starts. It is not 0, so that an address must be derived from its name. */
    static final int CHIP = 1024;

    private static final long POISON = 0x5a5a5a5a5a5a5a5aL;
    private static final Pattern ENTRY =
            Pattern.compile("\\.entry (\\w+)\\(([^)]*)\\)\\s*\\.maxntid (\\d+), 1, 1\\s*\\{([^}]*)}");
    private static final Pattern SHARED = Pattern.compile("\\.shared \\.align 16 \\.b8 (\\w+)\\[(\\d+)];");

    /** What the machine does for an instruction. */
    enum Kind {
        COMPUTE,
        LOAD,
        STORE,
        BRANCH,
        BARRIER,
        RETURN
    }

    /**
     * One instruction.
     *
     * @param target the register that it writes; for a store, the one that holds the address
     * @param guard the predicate under which it runs, or -1
     * @param offset what it adds to an address; for a branch, the number of its label
     * @param mask the bits that its target has
     */
    record Instruction(
            String text,
            Kind kind,
            PtxMeanings.Meaning meaning,
            int guard,
            int target,
            int a,
            int b,
            int c,
            long offset,
            long mask,
            boolean shared,
            boolean nonCoherent,
            int bytes,
            boolean signed) {}

    final int mostThreads;
    final int parameters;
    final int sharedBytes;
    final Instruction[] code;

    /** Where each label stands, by its number. */
    final Map<Long, Integer> labels = new HashMap<>();

    private final Map<String, Integer> numbers = new HashMap<>();
    private final List<Long> initial = new ArrayList<>();

    private PtxKernel(MatchResult entry) {
        SPECIAL.forEach(name -> declare(name, 0));
        List<String> declared = List.of(entry.group(2).split(",", -1));
        parameters = declared.size();
        declared.forEach(
                parameter -> declare("[" + parameter.replace(".param .u64", "").strip() + "]", 0));
        mostThreads = Integer.parseInt(entry.group(3));
        Matcher shared = SHARED.matcher(entry.group(4));
        sharedBytes = shared.find() ? Integer.parseInt(shared.group(2)) : 0;
        if (sharedBytes > 0) {
            declare(shared.group(1), CHIP);
        }
        List<Instruction> list = new ArrayList<>();
        entry.group(4)
                .lines()
                .map(String::strip)
                .filter(line -> !line.isEmpty() && !line.startsWith("."))
                .forEach(line -> {
                    if (line.endsWith(":")) {
                        labels.put(Long.parseLong(line.substring(1, line.length() - 1)), list.size());
                    } else {
                        list.add(parse(line));
                    }
                });
        code = list.toArray(Instruction[]::new);
    }

    static Map<String, PtxKernel> of(String module) {
        return ENTRY.matcher(module).results().collect(Collectors.toMap(entry -> entry.group(1), PtxKernel::new));
    }

    /** Returns the registers of a thread that has not run: the special ones, the parameters, and the rest. */
    long[] registers() {
        return initial.stream().mapToLong(Long::longValue).toArray();
    }

    private int declare(String name, long value) {
        numbers.put(name, initial.size());
        initial.add(value);
        return initial.size() - 1;
    }

    private int operand(String text) {
        Integer known = numbers.get(text);
        return known != null
                ? known
                : declare(
                        text,
                        text.startsWith("%")
                                ? POISON
                                : text.startsWith("0x")
                                        ? Long.parseUnsignedLong(text.substring(2), 16)
                                        : Long.parseLong(text));
    }

    private Instruction parse(String line) {
        List<String> words = new ArrayList<>(
                List.of(line.substring(0, line.length() - 1).replace(",", "").split(" ", -1)));
        int guard = line.startsWith("@") ? operand(words.removeFirst().substring(1)) : -1;
        String name = words.removeFirst();
        Kind kind = switch (name) {
            case "bra" -> Kind.BRANCH;
            case "bar.sync" -> Kind.BARRIER;
            case "ret" -> Kind.RETURN;
            default ->
                name.startsWith("st.")
                        ? Kind.STORE
                        : name.startsWith("ld.") && !name.startsWith("ld.param") ? Kind.LOAD : Kind.COMPUTE;
        };
        long offset = kind == Kind.BRANCH ? Long.parseLong(words.removeFirst().substring(1)) : 0;
        boolean access = kind == Kind.LOAD || kind == Kind.STORE;
        String type = name.substring(name.lastIndexOf('.') + 1);
        if (access) {
            int at = kind == Kind.LOAD ? 1 : 0;
            String address = words.get(at);
            offset = Integer.parseInt(address.substring(address.indexOf('+') + 1, address.length() - 1));
            words.set(at, address.substring(1, address.indexOf('+')));
        }
        String first = words.isEmpty() ? "" : words.getFirst();
        long mask = first.startsWith("%r") ? 0xffffffffL : first.startsWith("%h") ? 0xffff : -1;
        int[] operands = Arrays.copyOf(words.stream().mapToInt(this::operand).toArray(), 4);
        return new Instruction(
                line,
                kind,
                kind == Kind.COMPUTE ? PtxMeanings.of(name) : null,
                guard,
                operands[0],
                operands[1],
                operands[2],
                operands[3],
                offset,
                mask,
                name.contains(".shared."),
                name.contains(".nc."),
                access ? Integer.parseInt(type.substring(1)) / 8 : 0,
                type.startsWith("s"));
    }
}
