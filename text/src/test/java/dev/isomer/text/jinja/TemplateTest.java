package dev.isomer.text.jinja;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TemplateTest {
    private static final String FOREVER = "{% for i in range(100000) %}{% for j in range(100000) %}";
    private static final String END = "{% endfor %}{% endfor %}";

    @Test
    void syntaxErrorsNameTheTemplateAndLine() {
        refused("a\r\n\r\n{{ 1 + }}", Reason.INVALID_INPUT, "line 3: expected an expression, but found '}}'");
        refused("\n{% if x %}\n\n", Reason.INVALID_INPUT, "line 2: 'if' is never closed with 'endif'");
        refused("{% for x in y %}\n{% endif %}", Reason.INVALID_INPUT, "line 2: unexpected 'endif': expected 'endfor'");
        refused("\n{{ 'a\n}}", Reason.INVALID_INPUT, "line 2: the string is never closed");
    }

    @Test
    void runTimeErrorsNameTheTemplateAndLine() {
        refused(
                "{% macro m() %}\n{{ tool.name }}{% endmacro %}\n{{ m() }}",
                Reason.INVALID_INPUT, "line 2: 'tool' is undefined");
        refused("{{ 'a'\n + 'b'\n + 1 }}", Reason.INVALID_INPUT, "line 3: cannot apply '+' to str and int");
        refused(
                "\n{{ raise_exception('Roles must alternate') }}",
                Reason.INVALID_INPUT,
                "line 2: Roles must alternate");
        refused(
                "{{ [].append(1) }}",
                Reason.INVALID_INPUT,
                "line 1: 'append' is not allowed: a template cannot change a list");
    }

    @Test
    void whatIsNotImplementedIsRefusedByName() {
        refused("{{ 1|urlize }}", Reason.UNSUPPORTED, "line 1: the filter 'urlize' is not supported");
        refused(
                "{% if true %}{{ 1|shout }}{% endif %}",
                Reason.UNSUPPORTED, "line 1: the filter 'shout' is not supported");
        refused("{{ 1 is prime }}", Reason.UNSUPPORTED, "line 1: the test 'prime' is not supported");
        refused("{{ [1]|select('prime') }}", Reason.UNSUPPORTED, "line 1: the test 'prime' is not supported");
        refused("{% include 'x' %}", Reason.UNSUPPORTED, "line 1: the tag 'include' is not supported");
        refused("{{ 'a'.encode() }}", Reason.UNSUPPORTED, "line 1: the method 'encode' is not supported");
        refused("{{ '{:,}'.format(1) }}", Reason.UNSUPPORTED, "line 1: the format ':,' is not supported");
        refused("{{ strftime_now('%G') }}", Reason.UNSUPPORTED, "line 1: the time format '%G' is not supported");
    }

    @Test
    void strftimeReadsTheClockInItsZone() {
        Clock clock = Clock.fixed(Instant.parse("2026-03-03T22:05:09Z"), ZoneOffset.ofHours(2));
        Template template = Template.parse("{{ strftime_now('%A %-d %B %y, %I%p, %j, %F, %c') }}", "t");
        assertThat(template.render(Map.of(), clock))
                .isEqualTo("Wednesday 4 March 26, 12AM, 063, 2026-03-04, Wed Mar  4 00:05:09 2026");
        assertThat(render("{{ strftime_now('%Y')|int >= 2025 }}")).isEqualTo("True");
    }

    @Test
    void aByteOrderMarkIsNotPartOfTheTemplate() {
        assertThat(render("\uFEFF  {% if true %}\na{% endif %}")).isEqualTo("a");
    }

    @Test
    void noJavaObjectGetsIn() {
        assertThatThrownBy(() -> Template.parse("", "t").render(Map.of("files", List.of(Path.of("x")))))
                .isInstanceOf(IsomerException.class)
                .hasMessageStartingWith("t: the variable 'files' holds a ");
        assertThat(render("{{ 'a'.getClass is defined }} {{ [].class is defined }}"))
                .isEqualTo("False False");
    }

    @Test
    void aVariableThatContainsItselfIsRefused() {
        List<Object> inner = new ArrayList<>();
        inner.add(List.of(inner));
        assertThatThrownBy(() -> Template.parse("", "t").render(Map.of("x", inner)))
                .hasMessageContaining("128 levels");
    }

    @Test
    void threadsShareATemplate() {
        Template template = Template.parse(
                "{% set ns = namespace(sum=0) %}{% for i in range(n) %}{% set ns.sum = ns.sum + i %}{% endfor %}{{ ns.sum }}",
                "t");
        IntStream.range(0, 200)
                .parallel()
                .forEach(n -> assertThat(template.render(Map.of("n", n))).isEqualTo("" + n * (n - 1) / 2));
    }

    @Test
    void longConversationsAndLongSumsAreWithinTheLimits() {
        Template template = Template.parse(
                "{% for m in messages %}{{ messages[loop.index:]|length > 0 and m|trim }}{% endfor %}", "t");
        assertThat(template.render(Map.of("messages", Collections.nCopies(20_000, "x".repeat(400)))))
                .hasSize(19_999 * 400 + 5);
        assertThat(render("{{ 0" + " + 1".repeat(10_000) + " }}")).isEqualTo("10000");
    }

    @Test
    void endlessWorkIsRefused() {
        tooLong(FOREVER + END, "steps");
        tooLong("{% set s = 'a' * 1000000 %}" + FOREVER + "{% if 'b' in s %}{% endif %}" + END, "steps");
        String doubled =
                "{% set ns = namespace(a=1) %}{% for i in range(60) %}{% set ns.a = [ns.a, ns.a] %}{% endfor %}";
        tooLong(doubled + "{{ ns.a == ns.a }}", "steps");
    }

    @Test
    void hugeValuesAreRefused() {
        tooLong(" ".repeat(TemplateLimits.SOURCE_CHARACTERS + 1), "the source");
        tooLong(FOREVER + "x".repeat(1000) + END, "the output");
        tooLong("{{ 'ab' * 9223372036854775807 }}", "a string");
        tooLong("{{ '%2000000000s' % 1 }}", "a string");
        tooLong("{{ [[1]]|tojson(indent=2000000000) }}", "a string");
        tooLong("{{ [1, 2] * 9223372036854775807 }}", "a list");
        tooLong("{{ range(100001) }}", "a range");
        tooLong("{{ 9 ** 99 }}", "64 bits");
        tooLong("{% set ns = namespace(a=[]) %}" + FOREVER + "{% set ns.a = ns.a + ['a' * 1000000] %}" + END, "builds");
    }

    @Test
    void deepNestingIsRefusedOnASmallStack() throws Exception {
        FutureTask<Void> task = new FutureTask<>(TemplateTest::nestDeeply, null);
        new Thread(null, task, "small stack", 512 << 10).start();
        task.get();
    }

    private static void nestDeeply() {
        for (String opening : List.of("(", "[", "-", "not ", "f(", "1 if 1 else ")) {
            tooLong("{{ " + opening.repeat(10_000) + "1 }}", "64 levels");
        }
        tooLong("{% if 1 %}".repeat(10_000), "64 levels");
        tooLong("{{ 1" + "|string".repeat(10_000) + " }}", "500 levels");
        tooLong("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "64 calls");
        tooLong(
                "{% macro m() %}" + "{% for i in [1] %}".repeat(50) + "{{ m() }}" + "{% endfor %}".repeat(50)
                        + "{% endmacro %}{{ m() }}",
                "500 levels");
        tooLong("{{ 'a'|map(*(['map'] * 10000)) }}", "128 levels");
        String deep = "{% set ns = namespace(a=1) %}{% for i in range(10000) %}{% set ns.a = [ns.a] %}{% endfor %}";
        for (String use : List.of("ns.a", "ns.a|tojson", "ns.a == ns.a", "ns.a < ns.a")) {
            tooLong(deep + "{{ " + use + " }}", "128 levels");
        }
        assertThat(
                        render(
                                "{% set ns = namespace(a=range(9)|list) %}{% for i in range(100000) %}{% set ns.a = ns.a[:] %}{% endfor %}{{ ns.a|sum }}"))
                .isEqualTo("36");
    }

    private static String render(String source) {
        return Template.parse(source, "chat.jinja").render(Map.of());
    }

    private static void refused(String source, Reason reason, String message) {
        assertThatThrownBy(() -> render(source))
                .hasMessage("chat.jinja, " + message)
                .isInstanceOfSatisfying(
                        IsomerException.class, e -> assertThat(e.reason()).isEqualTo(reason));
    }

    private static void tooLong(String source, String limit) {
        assertThatThrownBy(() -> render(source))
                .hasMessageContaining(limit)
                .isInstanceOfSatisfying(
                        IsomerException.class, e -> assertThat(e.reason()).isEqualTo(Reason.TOO_LONG));
    }
}
