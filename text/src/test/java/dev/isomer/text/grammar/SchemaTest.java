package dev.isomer.text.grammar;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class SchemaTest {
    /** A schema, then documents that it allows (+) and that it does not (-). An apostrophe is a quotation mark. */
    private static final String EXAMPLES = """
            {'type':'object'}
            + {}
            + {'a': [1, -2.5e+10, true, null, {'b': 'é\\n\\u00e9\\ud83d\\ude00😀\\/'}], '':{}}
            - []
            - {'a':01}
            - {'a':1,}
            - {'a':1.}
            - {'a':'\\x'}
            - {'a':'\\ud83d'}
            - {'a':'\\ude00'}
            - {'a':  1}
            - {'a':12345678901234567890}
            {'type':'object','properties':{'a':{'type':'integer'},'ab':{'type':['string','null']},'c\\'':{'type':'boolean'}},'required':['ab'],'title':'T'}
            + {'ab':null}
            + { 'a': -3, 'ab': 'x', 'c\\'': false }
            - {'a':1}
            - {'a':1.5,'ab':null}
            - {'ab':null,'ab':null}
            - {'ab':null,'d':1}
            {'type':'object','properties':{'a':{'const':1},'never':false},'required':['b'],'additionalProperties':{'type':'string','maxLength':1}}
            + {'a':1,'b':'x','aa':'','':'y'}
            - {'b':'x','a':'y'}
            - {'b':'x','\\u0061':'y'}
            - {'never':'','b':''}
            {'type':'object','propertyNames':{'enum':['x','y']},'additionalProperties':{'type':'null'}}
            + {'y':null}
            - {'z':null}
            {'type':'object','properties':{}}
            + {}
            - {'a':1}
            {'enum':['a','ab',1,12,1.50,null,[1,{'k':'\\n'}]]}
            + 1
            + 12
            + 1.5
            + [1,{'k':'\\n'}]
            - 'b'
            {'type':['string','integer'],'enum':['a','abc',2,3,2.5,null],'minLength':2,'multipleOf':2}
            + 'abc'
            + 2
            - 'a'
            - 3
            - null
            {'anyOf':[{'enum':['abc']},{'type':'string','maxLength':2},{'type':'array','items':{'$ref':'#'},'maxItems':2}]}
            + ['abc',['😀😀',[]]]
            - 'abd'
            - ['','','']
            {'$ref':'#/$defs/N','$defs':{'N':{'type':'object','properties':{'loop':{'$ref':'#/$defs/L'},'next':{'anyOf':[{'$ref':'#/$defs/N'},{'type':'null'}]}},'required':['next'],'additionalProperties':false},'L':{'type':'object','properties':{'l':{'$ref':'#/$defs/L'}},'required':['l']}}}
            + {'next':{'next':null}}
            - {'next':{}}
            {'type':'array','prefixItems':[{'type':'integer'},{'const':'x'}],'items':{'type':'boolean'},'minItems':3}
            + [1,'x',true,false,true]
            - [1,'x']
            - [1,'x',2]
            {'allOf':[{'type':'object','properties':{'a':{'type':'integer','minimum':3}}},{'properties':{'a':{'maximum':4},'b':{'type':'null'}}}],'anyOf':[{'required':['a']},{'required':['b']}]}
            + {'a':4}
            + {'b':null}
            - {}
            - {'a':5}
            {'oneOf':[{'type':'object','properties':{'k':{'const':'cat'}}},{'type':'object','properties':{'k':{'const':'dog'},'pup':{'$ref':'#'}}}],'discriminator':{'propertyName':'k'}}
            + {'k':'dog','pup':{'k':'cat'}}
            - {}
            {'type':'number','exclusiveMinimum':0,'exclusiveMaximum':1}
            + 0.5
            + 0.000001
            - 0
            - 1.0
            - 0.99999999999999999999
            {'type':'integer','minimum':-1000,'maximum':18446744073709551615,'multipleOf':1.5}
            + 18446744073709551615
            + -999
            - 18446744073709551618
            - 4
            {'type':'string','minLength':2,'maxLength':3}
            + '\\ud83d\\ude00日'
            - '😀'
            - 'abcd'
            {'type':'string','pattern':'^(abc|日😀)+$','minLength':7,'maxLength':8}
            + 'abc日😀\\u65e5\\uD83D\\uDE00'
            - 'abcabc'
            - 'abcabcabc'
            {'type':'string','pattern':'a\\\\d|^b|c$','maxLength':4}
            + 'xa1x'
            + 'bx'
            + 'xc'
            - 'xbcx'
            {'type':'string','pattern':'^(?!^[-+.]*$)[+-]?0*\\\\d*\\\\.?\\\\d*$'}
            + '-1.50'
            - '+.'
            {'type':'string','pattern':'^(?=.*[0-9])(?<n>\\\\p{Lu}[^a-z\\\\s]{1,2}?)[\\\\w-.\\\\x41\\']?$'}
            + 'É1\\''
            - 'ÉA'
            - 'é1'
            {'type':'string','format':'date'}
            + '2000-02-29'
            + '2024-02-29'
            - '1900-02-29'
            - '2023-04-31'
            {'type':'string','format':'date-time','pattern':'-02-29'}
            + '2024-02-29T23:59:59.123+05:30'
            - '2024-02-29T24:00:00Z'
            {'type':'string','format':'time'}
            + '08:30:00Z'
            - '08:30:00'
            {'type':'string','format':'duration'}
            + 'P1Y2M3DT4H5M6S'
            - 'PT'
            {'type':'string','format':'email'}
            + 'a.b+c@mail.example.org'
            - 'a..b@example.org'
            {'type':'string','format':'hostname'}
            + 'a-1.example'
            - 'a-.example'
            {'type':'string','format':'ipv4'}
            + '192.0.2.255'
            - '192.0.2.256'
            {'type':'string','format':'ipv6'}
            + '2001:db8::1'
            - '1::2::3'
            {'type':'string','format':'uuid'}
            + '123e4567-e89b-12d3-a456-426614174000'
            - '123e4567'
            {'type':'string','format':'uri','minLength':1,'maxLength':2083}
            + 'https://example.org:8080/a%20b?c=d#e'
            - 'example'
            """;

    static List<List<String>> examples() {
        List<List<String>> examples = new ArrayList<>();
        for (String line : json(EXAMPLES).lines().toList()) {
            if (line.startsWith("{")) {
                examples.add(new ArrayList<>());
            }
            examples.getLast().add(line);
        }
        return examples;
    }

    private static String json(String text) {
        return text.replace('\'', '"');
    }

    private static String joined(int count, IntFunction<String> item) {
        return IntStream.range(0, count).mapToObj(item).collect(Collectors.joining(","));
    }

    @ParameterizedTest
    @MethodSource("examples")
    void everyWalkEndsInAValidDocument(List<String> example) {
        Grammar grammar = Grammar.schema(example.getFirst());
        Validator validator = new Validator(example.getFirst());
        Random random = new Random(1);
        for (int walk = 0; walk < 12; walk++) {
            String document = Walks.random(grammar, random);
            assertThat(validator.accepts(document)).as(document).isTrue();
        }
    }

    @ParameterizedTest
    @MethodSource("examples")
    void validDocumentsAreAllowedAndOthersAreNot(List<String> example) {
        Grammar grammar = Grammar.schema(example.getFirst());
        for (String line : example.subList(1, example.size())) {
            assertThat(Walks.accepts(grammar, line.substring(2))).as(line).isEqualTo(line.startsWith("+"));
        }
    }

    @Test
    void boundedNumbersAreExactlyThoseThatTheValidatorAccepts() {
        Random random = new Random(2);
        for (int trial = 0; trial < 40; trial++) {
            int low = random.nextInt(-150, 100);
            String schema = json("{'type':'%s','%s':%s,'%s':%s,'multipleOf':%s}")
                    .formatted(
                            random.nextBoolean() ? "integer" : "number",
                            random.nextBoolean() ? "minimum" : "exclusiveMinimum",
                            BigDecimal.valueOf(low, 1),
                            random.nextBoolean() ? "maximum" : "exclusiveMaximum",
                            BigDecimal.valueOf(low + random.nextLong(80, 150), 1),
                            List.of("0.1", "0.25", "0.7", "1", "3").get(random.nextInt(5)));
            Grammar grammar = Grammar.schema(schema);
            Validator validator = new Validator(schema);
            assertThat(validator.accepts(Walks.random(grammar, random)))
                    .as(schema)
                    .isTrue();
            for (int tenths = low - 5; tenths < low + 155; tenths++) {
                String number =
                        BigDecimal.valueOf(tenths, 1).stripTrailingZeros().toPlainString();
                assertThat(Walks.accepts(grammar, number))
                        .as("%s in %s", number, schema)
                        .isEqualTo(validator.accepts(number));
            }
        }
    }

    @Test
    void whatIsNotHonouredIsRefusedByNameAndPlace() {
        for (String keyword : List.of("not", "if", "uniqueItems", "patternProperties", "minProperties", "maxlength")) {
            refused(
                    "{'properties':{'a/b':{'items':{'" + keyword + "':true}}}}",
                    Reason.UNSUPPORTED,
                    "'" + keyword + "' at #/properties/a~1b/items is not supported.");
        }
        refused("{'format':'color'}", Reason.UNSUPPORTED, "'format' at # is 'color'");
        refused("{'pattern':'(a)\\\\1'}", Reason.UNSUPPORTED, "'pattern' at # has the escape \\1");
        refused("{'pattern':'a(?=b)'}", Reason.UNSUPPORTED, "a lookahead");
        refused("{'pattern':'^(?=b)|a'}", Reason.UNSUPPORTED, "a lookahead");
        refused("{'$ref':'other.json'}", Reason.UNSUPPORTED, "'$ref' at # is 'other.json'");
        refused("{'oneOf':[{'type':'integer'},{'type':'number'}]}", Reason.UNSUPPORTED, "'oneOf' at #");
        refused("{'const':[1],'items':{'type':'string'}}", Reason.UNSUPPORTED, "'const' at #");
    }

    @Test
    void aMalformedOrImpossibleSchemaIsRefusedWithTheCause() {
        refused("", Reason.INVALID_INPUT, "it is empty");
        refused("{'type':", Reason.INVALID_INPUT, "cut short");
        refused("{'type':'text'}", Reason.INVALID_INPUT, "'type' at # must be one or more of");
        refused("{'items':[{}]}", Reason.INVALID_INPUT, "at #/items must be an object");
        refused("{'minItems':-1}", Reason.INVALID_INPUT, "'minItems' at # must be a whole number");
        refused("{'multipleOf':0}", Reason.INVALID_INPUT, "above 0");
        refused("{'$ref':'#/$defs/A'}", Reason.INVALID_INPUT, "points to nothing");
        refused("{'anyOf':[{'$ref':'#'}]}", Reason.INVALID_INPUT, "refers to itself");
        for (String pattern : List.of("(a", "a)", "[a", "*", "a{2,1}", "[b-a]", "\\\\u{110000}", "\\\\u{1", "a\\\\")) {
            refused("{'pattern':'" + pattern + "'}", Reason.INVALID_INPUT, "is not a regular expression");
        }
        for (String nothing : List.of(
                "{'type':'integer','minimum':1,'maximum':6,'multipleOf':7}",
                "{'type':'string','pattern':'^(aa)*$','minLength':3,'maxLength':3}",
                "{'type':'array','minItems':2,'maxItems':1}",
                "{'$ref':'#'}")) {
            refused(
                    "{'type':'object','properties':{'a':" + nothing + "},'required':['a']}",
                    Reason.INVALID_INPUT,
                    "No value satisfies the schema at #/properties/a");
        }
    }

    @Test
    void aSchemaPastALimitIsRefused() {
        refused(" ".repeat(2_000_001), Reason.TOO_LONG, "the limit is 2000000");
        refused("{'items':".repeat(201) + "{}" + "}".repeat(201), Reason.TOO_LONG, "nesting");
        refused("{'maximum':1e999999999}", Reason.TOO_LONG, "400 digits");
        refused("{'pattern':'" + "(".repeat(9999) + "'}", Reason.TOO_LONG, "more than 50 deep");
        refused("{'pattern':'((a{999}){999}){999}'}", Reason.TOO_LONG, "too complex");
        refused("{'pattern':'a.{40}$'}", Reason.TOO_LONG, "too complex");
        refused(
                "{'enum':[" + joined(2001, i -> "[" + i + "," + -31 * i + "]") + "]}",
                Reason.TOO_LONG,
                "more than 2000");
        String choices = "'anyOf':[" + joined(5000, _ -> "{'pattern':'^b'}") + "]";
        refused("{'const':'" + "a".repeat(1_000_000) + "'," + choices + "}", Reason.TOO_LONG, "too complex");
        refused(
                "{'type':'null','const':[" + joined(100_000, _ -> "0") + "]," + choices + "}",
                Reason.TOO_LONG,
                "too complex");
        refused("{'allOf':[" + joined(40, _ -> "{'anyOf':[{},{}]}") + "]}", Reason.TOO_LONG, "too complex");
        refused(
                "{'$ref':'#/$defs/0','$defs':{" + joined(999, i -> "'" + i + "':{'$ref':'#/$defs/" + (i + 1) + "'}")
                        + "}}",
                Reason.TOO_LONG,
                "chain of more than 100");
    }

    @Test
    void aSchemaAtOpenAisLimitsIsFollowed() {
        String wide =
                "{'type':'object','properties':{" + joined(4989, i -> "'a_long_property_" + i + "':{'type':'integer'}")
                        + ",'e':{'enum':[" + joined(1000, i -> "'value " + i + "'") + "]}}}";
        Grammar grammar = Grammar.schema(
                json("{'type':'object','required':['p'],'properties':{'p':".repeat(10) + wide + "}}".repeat(10)));
        String document = "{'p':".repeat(10) + "{'a_long_property_7':1,'a_long_property_4988':2,'e':'value 999'}"
                + "}".repeat(10);
        assertThat(Walks.accepts(grammar, json(document))).isTrue();
    }

    @Test
    void alternativesThatLookAlikeDoNotMultiplyWithDepth() {
        Grammar grammar = Grammar.schema(json("{'anyOf':[{'type':'string'},"
                + joined(3, i -> "{'type':'array','prefixItems':[{'$ref':'#'},{'const':" + i + "}],'minItems':2}")
                + "]}"));
        Constraint deepest = Walks.after(grammar, "[".repeat(64));
        assertThat(Walks.allowed(deepest)).contains('"').doesNotContain('[');
        assertThat(Walks.accepts(grammar, "[".repeat(64) + "\"\"" + ",2]".repeat(64)))
                .isTrue();
    }

    private static void refused(String schema, Reason reason, String message) {
        assertThatThrownBy(() -> Grammar.schema(json(schema)))
                .hasMessageContaining(json(message))
                .isInstanceOfSatisfying(
                        IsomerException.class, e -> assertThat(e.reason()).isEqualTo(reason));
    }
}
