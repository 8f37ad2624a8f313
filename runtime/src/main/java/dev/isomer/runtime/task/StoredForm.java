package dev.isomer.runtime.task;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * A recording as JSON values, and back. Long runs of numbers are strings with spaces between them, which keeps a parsed tree
 * small. Reading checks every index, so that the audit need not.
 */
final class StoredForm {
    private static final String FORMAT = "isomer-task-run";
    private static final long VERSION = 1;
    private static final int MAX_LANES = 1 << 16;

    /** A step's kind is stored as its index here. */
    private static final List<JournalEntry.Kind> KINDS = List.of(
            JournalEntry.Kind.START,
            JournalEntry.Kind.END,
            JournalEntry.Kind.FAIL,
            JournalEntry.Kind.SAW,
            JournalEntry.Kind.WAKE,
            JournalEntry.Kind.KEEP,
            JournalEntry.Kind.ADMIT,
            JournalEntry.Kind.RESOLVE);

    private final Map<?, ?> object;

    private StoredForm(@Nullable Object value) {
        if (!(value instanceof Map<?, ?> map)) {
            throw malformed("an object is missing");
        }
        object = map;
    }

    static Map<String, Object> write(Journal journal) {
        GraphShape shape = journal.shape();
        StringBuilder edges = new StringBuilder();
        for (int task = 0; task < shape.tasks(); task++) {
            for (int edge = shape.firstSuccessor[task]; edge < shape.firstSuccessor[task + 1]; edge++) {
                append(edges, task, shape.successors[edge]);
            }
        }
        Map<String, Object> json = new LinkedHashMap<>();
        json.put("format", FORMAT);
        json.put("version", VERSION);
        json.put("graph", journal.graph());
        json.put("run", journal.run());
        json.put("level", journal.level().name());
        json.put("start_nanos", journal.startNanos());
        json.put("duration_nanos", journal.durationNanos());
        json.put("failure", journal.failure());
        json.put("bounded_membership", journal.bounded());
        json.put("groups_merged", journal.merged());
        json.put("groups", shape.groups);
        json.put(
                "group_workers",
                journal.groups().stream()
                        .map(group -> join(group.stream().mapToInt(i -> i)))
                        .toList());
        json.put("tasks", shape.names);
        json.put("blocks", join(Arrays.stream(shape.blocks)));
        json.put("flags", join(Arrays.stream(shape.flags)));
        json.put("bodies", join(IntStream.range(0, shape.tasks()).map(shape::bodies)));
        json.put("body_groups", join(Arrays.stream(shape.bodyGroup)));
        json.put("edges", edges.toString());
        json.put("lanes", journal.lanes().stream().map(StoredForm::write).toList());
        json.put("captures", journal.captures().stream().map(StoredForm::write).toList());
        return json;
    }

    private static Map<String, Object> write(WorkerLog lane) {
        StringBuilder steps = new StringBuilder();
        for (JournalEntry step : lane.steps()) {
            append(
                    steps,
                    step.sequence(),
                    KINDS.indexOf(step.kind()),
                    step.task(),
                    step.block(),
                    step.body(),
                    step.nanos());
        }
        return new TreeMap<>(
                Map.of("thread", lane.thread(), "length", (long) lane.length(), "steps", steps.toString()));
    }

    private static Map<String, Object> write(Recording.Capture capture) {
        return new TreeMap<>(Map.of(
                "task",
                capture.task(),
                "buffer",
                capture.buffer(),
                "start",
                capture.start(),
                "end",
                capture.end(),
                "written",
                capture.written(),
                "base64",
                capture.base64(),
                "omitted",
                capture.omitted()));
    }

    private static void append(StringBuilder text, long... numbers) {
        for (long number : numbers) {
            text.append(text.isEmpty() ? "" : " ").append(number);
        }
    }

    private static String join(IntStream numbers) {
        return numbers.mapToObj(Integer::toString).collect(Collectors.joining(" "));
    }

    static Journal read(Map<String, ?> json) {
        return new StoredForm(json).journal();
    }

    private Journal journal() {
        require(FORMAT.equals(object.get("format")), "its format is not " + FORMAT);
        if (number("version") != VERSION) {
            throw new IsomerException(
                    Reason.UNSUPPORTED_VERSION,
                    "The recording has version " + number("version") + ", and this release reads only version "
                            + VERSION + ".");
        }
        GraphShape shape = shape();
        List<?> stored = get("lanes", List.class);
        require(stored.size() >= 2 && stored.size() <= MAX_LANES, "it has " + stored.size() + " lanes");
        List<WorkerLog> lanes = stored.stream()
                .map(lane -> new StoredForm(lane).lane(shape, stored.size()))
                .toList();
        List<List<Integer>> groups = strings("group_workers").stream()
                .map(text -> Arrays.stream(ints("group_workers", text, 0, lanes.size() - 2))
                        .boxed()
                        .toList())
                .toList();
        require(
                groups.size() == shape.groups.size() && groups.stream().noneMatch(List::isEmpty),
                "a group has no workers");
        Recording.Level level = Arrays.stream(Recording.Level.values())
                .filter(known -> known.name().equals(string("level")))
                .findFirst()
                .orElseThrow(() -> malformed("its level is unknown"));
        List<?> captures = get("captures", List.class);
        return new Journal(
                string("graph"),
                number("run"),
                level,
                number("start_nanos"),
                number("duration_nanos"),
                string("failure"),
                shape,
                groups,
                get("bounded_membership", Boolean.class),
                get("groups_merged", Boolean.class),
                lanes,
                captures.stream()
                        .map(capture -> new StoredForm(capture).capture())
                        .toList());
    }

    private GraphShape shape() {
        List<String> names = strings("tasks");
        List<String> groups = strings("groups");
        int[] blocks = ints("blocks", string("blocks"), 1, GraphShape.MAX_BLOCKS);
        int[] flags =
                ints("flags", string("flags"), 0, GraphShape.SYNCHRONOUS | GraphShape.DEFERRED | GraphShape.CAPTURED);
        int[] bodies = ints("bodies", string("bodies"), 1, 3);
        int[] bodyGroups = ints("body_groups", string("body_groups"), 0, groups.size() - 1);
        int[] pairs = ints("edges", string("edges"), 0, names.size() - 1);
        require(
                IntStream.of(blocks.length, flags.length, bodies.length).allMatch(length -> length == names.size())
                        && bodyGroups.length == Arrays.stream(bodies).sum()
                        && pairs.length % 2 == 0,
                "its lists of tasks and edges differ in length");
        int[] firstBody = new int[names.size() + 1];
        for (int task = 0; task < bodies.length; task++) {
            firstBody[task + 1] = firstBody[task] + bodies[task];
        }
        Edges edges = new Edges();
        for (int i = 0; i < pairs.length; i += 2) {
            edges.add(pairs[i], pairs[i + 1]);
        }
        return new GraphShape(names, groups, blocks, flags, firstBody, bodyGroups, edges);
    }

    private WorkerLog lane(GraphShape shape, int lanes) {
        long[] numbers = longs("steps", string("steps"));
        require(numbers.length % 6 == 0 && within(number("length"), Integer.MAX_VALUE), "a lane is cut short");
        List<JournalEntry> steps = new ArrayList<>();
        for (int i = 0; i < numbers.length; i += 6) {
            require(
                    within(numbers[i], Integer.MAX_VALUE) && within(numbers[i + 1], KINDS.size()),
                    "a step is of no known kind");
            JournalEntry.Kind kind = KINDS.get((int) numbers[i + 1]);
            require(
                    within(numbers[i + 2], kind == JournalEntry.Kind.SAW ? lanes : shape.tasks()),
                    "a step names no task or lane");
            int task = (int) numbers[i + 2];
            boolean ofBlock =
                    kind != JournalEntry.Kind.SAW && kind != JournalEntry.Kind.WAKE && kind != JournalEntry.Kind.ADMIT;
            require(
                    within(numbers[i + 3], ofBlock ? shape.blocks[task] : Integer.MAX_VALUE)
                            && within(numbers[i + 4], ofBlock ? shape.bodies(task) : 1),
                    "a step names a block or body that its task lacks");
            steps.add(new JournalEntry(
                    (int) numbers[i], kind, task, (int) numbers[i + 3], (int) numbers[i + 4], numbers[i + 5]));
        }
        return new WorkerLog(string("thread"), (int) number("length"), steps);
    }

    private Recording.Capture capture() {
        return new Recording.Capture(
                string("task"),
                string("buffer"),
                number("start"),
                number("end"),
                get("written", Boolean.class),
                string("base64"),
                string("omitted"));
    }

    private <T> T get(String key, Class<T> type) {
        Object value = object.get(key);
        if (!type.isInstance(value)) {
            throw malformed("\"" + key + "\" is missing or of the wrong type");
        }
        return type.cast(value);
    }

    private String string(String key) {
        return get(key, String.class);
    }

    private long number(String key) {
        return object.get(key) instanceof Integer small ? small.longValue() : get(key, Long.class);
    }

    private List<String> strings(String key) {
        List<?> values = get(key, List.class);
        require(values.stream().allMatch(String.class::isInstance), "\"" + key + "\" must hold strings");
        return values.stream().map(String.class::cast).toList();
    }

    private static long[] longs(String key, String text) {
        LongStream.Builder numbers = LongStream.builder();
        try {
            int start = 0;
            while (start < text.length()) {
                int space = text.indexOf(' ', start);
                int end = space < 0 ? text.length() : space;
                numbers.add(Long.parseLong(text, start, end, 10));
                start = end + 1;
            }
        } catch (NumberFormatException e) {
            throw malformed("\"" + key + "\" must hold whole numbers with single spaces between them");
        }
        return numbers.build().toArray();
    }

    private static int[] ints(String key, String text, int least, int most) {
        long[] numbers = longs(key, text);
        require(
                Arrays.stream(numbers).allMatch(n -> n >= least && n <= most),
                "\"" + key + "\" has a number out of range");
        return Arrays.stream(numbers).mapToInt(Math::toIntExact).toArray();
    }

    private static boolean within(long index, int length) {
        return index >= 0 && index < length;
    }

    private static void require(boolean holds, String otherwise) {
        if (!holds) {
            throw malformed(otherwise);
        }
    }

    private static IsomerException malformed(String problem) {
        return GraphShape.invalid("The recording is malformed: " + problem + ".");
    }
}
