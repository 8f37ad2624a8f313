package dev.isomer.langchain4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.models.Generation;
import dev.isomer.models.GenerationOptions;
import dev.isomer.models.Message;
import dev.isomer.models.ScriptedModel;
import dev.isomer.models.TextModel;
import dev.isomer.models.TinyModel;
import dev.isomer.models.ToolCall;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.langchain4j.agent.tool.ToolExecutionRequest;
import dev.langchain4j.agent.tool.ToolSpecification;
import dev.langchain4j.data.message.AiMessage;
import dev.langchain4j.data.message.ImageContent;
import dev.langchain4j.data.message.SystemMessage;
import dev.langchain4j.data.message.TextContent;
import dev.langchain4j.data.message.ToolExecutionResultMessage;
import dev.langchain4j.data.message.UserMessage;
import dev.langchain4j.exception.InvalidRequestException;
import dev.langchain4j.exception.LangChain4jException;
import dev.langchain4j.exception.RateLimitException;
import dev.langchain4j.exception.TimeoutException;
import dev.langchain4j.exception.UnsupportedFeatureException;
import dev.langchain4j.memory.chat.MessageWindowChatMemory;
import dev.langchain4j.model.chat.ChatModel;
import dev.langchain4j.model.chat.listener.ChatModelErrorContext;
import dev.langchain4j.model.chat.listener.ChatModelListener;
import dev.langchain4j.model.chat.request.ChatRequest;
import dev.langchain4j.model.chat.request.ChatRequestParameters;
import dev.langchain4j.model.chat.request.ResponseFormat;
import dev.langchain4j.model.chat.request.ResponseFormatType;
import dev.langchain4j.model.chat.request.ToolChoice;
import dev.langchain4j.model.chat.request.json.JsonArraySchema;
import dev.langchain4j.model.chat.request.json.JsonObjectSchema;
import dev.langchain4j.model.chat.request.json.JsonRawSchema;
import dev.langchain4j.model.chat.request.json.JsonSchema;
import dev.langchain4j.model.chat.request.json.JsonSchemaElement;
import dev.langchain4j.model.chat.response.ChatModelStreamingEvent;
import dev.langchain4j.model.chat.response.ChatResponse;
import dev.langchain4j.model.chat.response.CompleteResponse;
import dev.langchain4j.model.chat.response.CompleteToolCall;
import dev.langchain4j.model.chat.response.PartialResponse;
import dev.langchain4j.model.chat.response.PartialResponseContext;
import dev.langchain4j.model.chat.response.PartialThinking;
import dev.langchain4j.model.chat.response.PartialToolCall;
import dev.langchain4j.model.chat.response.StreamingChatResponseHandler;
import dev.langchain4j.model.chat.response.StreamingHandle;
import dev.langchain4j.model.output.FinishReason;
import dev.langchain4j.model.output.TokenUsage;
import dev.langchain4j.service.AiServices;
import dev.langchain4j.service.MemoryId;
import dev.langchain4j.service.output.JsonSchemas;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Flow;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(300)
class ChatModelsTest {
    private static final GenerationOptions SHORT =
            GenerationOptions.builder().maxTokens(12).ignoreEndTokens(true).build();
    private static final ChatRequest HELLO = request().build();

    @TempDir
    static Path folder;

    private static TextModel model;

    enum Size {
        SMALL,
        LARGE
    }

    record Tree(Size size, List<Tree> children, Map<String, Integer> counts) {}

    interface Forester {
        Size size(String text);
    }

    @BeforeAll
    static void load() {
        TinyModel.put(TinyModel.write(folder), "tokenizer_config.json", """
                {"eos_token": "<|im_end|>", "chat_template":
                 "{% if tools %}{{ tools | tojson }}<tool_call>{% endif %}\
                {% for m in messages %}<|im_start|>{{ m.role + (m.content or '') }}\
                {% for c in m.tool_calls or [] %}<tool_call>{{ c.function | tojson }}</tool_call>{% endfor %}\
                {{ eos_token }}{% endfor %}<|im_start|>"}""");
        model = TextModel.load(folder);
    }

    @AfterAll
    static void close() {
        model.close();
    }

    private static ChatRequest.Builder request() {
        return ChatRequest.builder().messages(UserMessage.from("Hello"));
    }

    private static IsomerChatModel.Builder chat() {
        return IsomerChatModel.builder().model(model);
    }

    private static IsomerStreamingChatModel streaming(GenerationOptions options) {
        return IsomerStreamingChatModel.builder().model(model).options(options).build();
    }

    interface Adviser {
        String advise(@MemoryId String user, @dev.langchain4j.service.UserMessage String text);
    }

    @Test
    void aServicesUsersEachLeaveTheirPrefixesInTheirOwnScope() {
        Adviser adviser = AiServices.builder(Adviser.class)
                .chatModel(chat().options(SHORT.toBuilder().sharePrefixes(false).build())
                        .build())
                .chatMemoryProvider(_ -> MessageWindowChatMemory.withMaxMessages(10))
                .chatRequestTransformer((request, user) -> request.toBuilder()
                        .parameters(IsomerChatRequestParameters.builder()
                                .overrideWith(request.parameters())
                                .cacheScope(user.toString())
                                .build())
                        .build())
                .build();
        String secret = "7".repeat(80);
        var _ = adviser.advise("ann", secret);
        assertThat(List.of("bob", "", "ann"))
                .extracting(scope -> model.chat(
                                List.of(Message.user(secret)),
                                SHORT.toBuilder().cacheScope(scope).build())
                        .cachedTokens())
                .containsExactly(0, 0, 64);
    }

    @Test
    void aRequestIsLaidOverTheDefaultsAndTheOptions() {
        ChatModel chat = chat().options(
                        SHORT.toBuilder().seed(7).temperature(0.1).build())
                .defaultRequestParameters(ChatRequestParameters.builder()
                        .temperature(1.5)
                        .topK(3)
                        .modelName("tiny")
                        .build())
                .build();
        ChatRequest request = ChatRequest.builder()
                .messages(
                        SystemMessage.from("Be brief"), UserMessage.from(TextContent.from("a"), TextContent.from("b")))
                .topK(40)
                .maxOutputTokens(9)
                .build();
        Generation expected = model.chat(
                List.of(Message.system("Be brief"), Message.user("a\nb")),
                SHORT.toBuilder().seed(7).temperature(1.5).topK(40).maxTokens(9).build());
        ChatResponse response = chat.chat(request);
        assertThat(response.aiMessage().text()).isEqualTo(expected.text());
        assertThat(response.tokenUsage()).isEqualTo(new TokenUsage(expected.promptIds().length, 9));
        assertThat(response.finishReason()).isEqualTo(FinishReason.LENGTH);
        assertThat(response.modelName()).isEqualTo("tiny");
        assertThat(chat.chatAsync(request).join()).isEqualTo(response);
    }

    @Test
    void everyParameterReachesItsOption() {
        GenerationOptions options = Requests.options(
                        GenerationOptions.defaults(),
                        ChatRequestParameters.builder()
                                .topP(0.5)
                                .frequencyPenalty(0.25)
                                .presencePenalty(0.75)
                                .stopSequences("x")
                                .toolChoice(ToolChoice.NONE)
                                .responseFormat(ResponseFormat.JSON)
                                .build())
                .build();
        assertThat(List.of(options.topP(), options.frequencyPenalty(), options.presencePenalty()))
                .containsExactly(0.5, 0.25, 0.75);
        assertThat(options.stopStrings()).containsExactly("x");
        assertThat(options.toolChoice()).isEqualTo(dev.isomer.models.ToolChoice.none());
        assertThat(options.responseFormat()).isEqualTo(dev.isomer.models.ResponseFormat.json());
    }

    @Test
    void aServiceGetsTheTypeThatItDeclares() {
        assertThat(AiServices.create(Forester.class, chat().build()).size("An oak"))
                .isIn(Size.SMALL, Size.LARGE);
    }

    @Test
    void aRecursiveTypeInAListBecomesASchemaWithItsDefinitionsAtTheRoot() {
        JsonSchemaElement tree =
                JsonSchemas.jsonSchemaFrom(Tree.class).orElseThrow().rootElement();
        JsonObjectSchema list = JsonObjectSchema.builder()
                .addProperty("values", JsonArraySchema.builder().items(tree).build())
                .required("values")
                .build();
        JsonSchema schema = JsonSchema.builder().name("trees").rootElement(list).build();
        String written = SchemaWriter.write(schema.rootElement());
        assertThat(written).contains("\"counts\":{\"type\":\"object\"}").containsOnlyOnce("\"$defs\"");
        ChatResponse response = chat().build()
                .chat(request()
                        .responseFormat(ResponseFormat.builder()
                                .type(ResponseFormatType.JSON)
                                .jsonSchema(schema)
                                .build())
                        .maxOutputTokens(70)
                        .build());
        assertThat(response.aiMessage().text()).containsPattern("^\\{\\s*\"values\":");
    }

    @Test
    void aForcedToolIsCalledAndItsResultReachesThePrompt() {
        ToolSpecification fell = ToolSpecification.builder()
                .name("fell")
                .parameters(JsonObjectSchema.builder()
                        .addEnumProperty("tree", List.of("oak"))
                        .required("tree")
                        .build())
                .build();
        GenerationOptions once =
                GenerationOptions.builder().parallelToolCalls(false).build();
        Recorder heard = new Recorder();
        streaming(once)
                .chat(
                        request()
                                .toolSpecifications(fell)
                                .toolChoice(ToolChoice.REQUIRED)
                                .build(),
                        heard);
        ChatResponse response = heard.response.join();
        ToolExecutionRequest call = response.aiMessage().toolExecutionRequests().getFirst();
        assertThat(response.finishReason()).isEqualTo(FinishReason.TOOL_EXECUTION);
        assertThat(response.aiMessage().text()).isNull();
        assertThat(call.name()).isEqualTo("fell");
        assertThat(call.arguments()).isEqualToIgnoringWhitespace("{\"tree\":\"oak\"}");
        assertThat(heard.calls).containsExactly(new CompleteToolCall(0, call));

        assertThat(Requests.message(response.aiMessage()))
                .isEqualTo(Message.assistant("", List.of(ToolCall.of(call.id(), "fell", call.arguments()))));
        List<Message> expected = List.of(
                Message.user("Hello"), Requests.message(response.aiMessage()), Message.tool(call.id(), "felled"));
        ChatResponse next = chat().options(SHORT)
                .build()
                .chat(UserMessage.from("Hello"), response.aiMessage(), ToolExecutionResultMessage.from(call, "felled"));
        assertThat(next.aiMessage().text())
                .isEqualTo(model.chat(expected, SHORT).text());
    }

    @Test
    void whatCannotBeHonouredIsRefusedInLangChain4jsExceptionsAndListenersHear() {
        List<Object> heard = new ArrayList<>();
        ChatModelListener listener = new ChatModelListener() {
            @Override
            public void onError(ChatModelErrorContext context) {
                heard.add(context.error());
            }
        };
        ChatModel chat = chat().listeners(List.of(listener)).build();
        assertThatThrownBy(() -> chat.chat(UserMessage.from(ImageContent.from("AAAA", "image/png"))))
                .isInstanceOf(UnsupportedFeatureException.class)
                .hasMessageContaining("IMAGE")
                .isSameAs(heard.getLast());
        assertThatThrownBy(() -> chat.chat(request().modelName("other").build()))
                .isInstanceOf(UnsupportedFeatureException.class);
        JsonSchema not = JsonSchema.builder()
                .name("n")
                .rootElement(JsonRawSchema.from("{\"not\":{}}"))
                .build();
        ResponseFormat format = ResponseFormat.builder()
                .type(ResponseFormatType.JSON)
                .jsonSchema(not)
                .build();
        assertThatThrownBy(() -> chat.chat(request().responseFormat(format).build()))
                .isInstanceOf(UnsupportedFeatureException.class)
                .hasMessageContaining("\"not\" at #");
        assertThatThrownBy(() -> chat.chat("x ".repeat(2000)))
                .isInstanceOf(InvalidRequestException.class)
                .hasCauseInstanceOf(IsomerException.class);
        assertThat(Failures.translate(new IsomerException(Reason.BUSY, ""))).isInstanceOf(RateLimitException.class);

        Recorder late = new Recorder();
        streaming(GenerationOptions.builder().timeout(Duration.ofNanos(1)).build())
                .chat(HELLO, late);
        assertThatThrownBy(late.response::join).hasCauseInstanceOf(TimeoutException.class);
    }

    @Test
    void aStreamAddsUpToTheAnswerThoughItsHandlerThrows() {
        List<Throwable> errors = new CopyOnWriteArrayList<>();
        Recorder heard = new Recorder() {
            @Override
            public void onPartialResponse(String piece) {
                super.onPartialResponse(piece);
                throw new IllegalStateException("mine");
            }

            @Override
            public void onError(Throwable error) {
                errors.add(error);
            }
        };
        streaming(SHORT).chat(HELLO, heard);
        assertThat(heard.response.join())
                .isEqualTo(chat().options(SHORT).build().chat(HELLO));
        assertThat(String.join("", heard.pieces))
                .isNotEmpty()
                .isEqualTo(heard.response.join().aiMessage().text());
        assertThat(errors).hasSameSizeAs(heard.pieces);
    }

    @Test
    void cancellingAStreamEndsItsGenerationAndItsCallbacks() throws InterruptedException {
        AtomicInteger steps = new AtomicInteger();
        CompletableFuture<Thread> thread = new CompletableFuture<>();
        CompletableFuture<StreamingHandle> handle = new CompletableFuture<>();
        CompletableFuture<Boolean> cancelled = new CompletableFuture<>();
        Recorder heard = new Recorder() {
            @Override
            public void onPartialResponse(PartialResponse piece, PartialResponseContext context) {
                pieces.add(piece.text());
                thread.complete(Thread.currentThread());
                handle.complete(context.streamingHandle());
                cancelled.join();
            }
        };
        streaming(SHORT.toBuilder()
                        .maxTokens(900)
                        .logitsListener((_, _) -> steps.incrementAndGet())
                        .build())
                .chat(HELLO, heard);
        handle.join().cancel();
        cancelled.complete(true);
        thread.join().join();
        assertThat(handle.join().isCancelled()).isTrue();
        assertThat(steps).hasValueLessThan(900);
        assertThat(heard.pieces).hasSize(1);
        assertThat(heard.response).isNotDone();
    }

    @Test
    void aPublisherSendsThePiecesAndThenTheResponse() {
        CompletableFuture<List<ChatModelStreamingEvent>> all = new CompletableFuture<>();
        streaming(SHORT).chat(HELLO).subscribe(new Flow.Subscriber<>() {
            private final List<ChatModelStreamingEvent> events = new ArrayList<>();

            @Override
            public void onSubscribe(Flow.Subscription subscription) {
                subscription.request(Long.MAX_VALUE);
            }

            @Override
            public void onNext(ChatModelStreamingEvent event) {
                events.add(event);
            }

            @Override
            public void onError(Throwable error) {
                all.completeExceptionally(error);
            }

            @Override
            public void onComplete() {
                all.complete(events);
            }
        });
        List<ChatModelStreamingEvent> events = all.join();
        ChatResponse expected = chat().options(SHORT).build().chat(HELLO);
        assertThat(((CompleteResponse) events.removeLast()).chatResponse()).isEqualTo(expected);
        assertThat(events.stream()
                        .map(event -> ((PartialResponse) event).text())
                        .collect(Collectors.joining()))
                .isEqualTo(expected.aiMessage().text());
    }

    /** The prompt takes two steps, and the subscriber cancels before the first. */
    @Test
    void aSubscriberThatCancelsEndsARequestThatHasSentNothing() throws InterruptedException {
        Thread caller = Thread.currentThread();
        CompletableFuture<Boolean> cancelled = new CompletableFuture<>();
        CompletableFuture<Flow.Subscription> subscription = new CompletableFuture<>();
        AtomicInteger tokens = new AtomicInteger();
        GenerationOptions held = SHORT.toBuilder()
                .cancelWhen(() -> !Thread.currentThread().equals(caller) && !cancelled.join())
                .logitsListener((_, _) -> tokens.incrementAndGet())
                .build();
        streaming(held)
                .chat(request().messages(UserMessage.from("8".repeat(700))).build())
                .subscribe(new Flow.Subscriber<>() {
                    @Override
                    public void onSubscribe(Flow.Subscription given) {
                        subscription.complete(given);
                    }

                    @Override
                    public void onNext(ChatModelStreamingEvent event) {}

                    @Override
                    public void onError(Throwable error) {}

                    @Override
                    public void onComplete() {}
                });
        subscription.join().cancel();
        cancelled.complete(true);
        while (model.activity().running() > 0) {
            Thread.sleep(10);
        }
        assertThat(tokens).hasValue(0);
    }

    @Test
    void closingLeavesABorrowedModelOpen() {
        IsomerChatModel chat = chat().build();
        chat.close();
        assertThatThrownBy(() -> chat.chat("Hello"))
                .isInstanceOf(LangChain4jException.class)
                .hasMessage("The chat model is closed.");
        assertThat(model.chat(List.of(Message.user("Hello")), SHORT).ids()).hasSize(12);
        assertThatThrownBy(() -> IsomerChatModel.builder().build()).hasMessageContaining("No model was set");
    }

    @Test
    void thoughtsAndTheArgumentsOfACallAreStreamedAndThoughtsAreSentBack(@TempDir Path scripted) {
        ChatRequest request = request()
                .toolSpecifications(ToolSpecification.builder().name("weather").build())
                .build();
        try (TextModel reasoner = TextModel.load(ScriptedModel.write(scripted))) {
            Recorder heard = new Recorder();
            IsomerStreamingChatModel.builder().model(reasoner).build().chat(request, heard);
            AiMessage answer = heard.response.join().aiMessage();
            assertThat(heard.thoughts).containsExactly("Let me", " see.");
            assertThat(String.join("", heard.pieces)).isEqualTo(ScriptedModel.TEXT);
            assertThat(heard.arguments).hasSizeGreaterThan(1);
            assertThat(String.join("", heard.arguments)).isEqualTo(ScriptedModel.ARGUMENTS);
            assertThat(heard.calls)
                    .containsExactly(new CompleteToolCall(
                            0, answer.toolExecutionRequests().getFirst()));
            assertThat(Requests.message(answer).reasoning()).isEqualTo(ScriptedModel.THOUGHTS);

            Function<IsomerChatRequestParameters.Builder, AiMessage> with = parameters -> IsomerChatModel.builder()
                    .model(reasoner)
                    .defaultRequestParameters(parameters.build())
                    .build()
                    .chat(request)
                    .aiMessage();
            assertThat(with.apply(IsomerChatRequestParameters.builder().reasoningEffort("none"))
                            .thinking())
                    .isNull();
            assertThat(with.apply(IsomerChatRequestParameters.builder().reasoningBudget(1))
                            .thinking())
                    .isEqualTo("Let me");
        }
    }

    private static class Recorder implements StreamingChatResponseHandler {
        final List<String> thoughts = new CopyOnWriteArrayList<>();
        final List<String> arguments = new CopyOnWriteArrayList<>();
        final List<String> pieces = new CopyOnWriteArrayList<>();
        final List<CompleteToolCall> calls = new CopyOnWriteArrayList<>();
        final CompletableFuture<ChatResponse> response = new CompletableFuture<>();

        @Override
        public void onPartialResponse(String piece) {
            pieces.add(piece);
        }

        @Override
        public void onPartialThinking(PartialThinking piece) {
            thoughts.add(piece.text());
        }

        @Override
        public void onPartialToolCall(PartialToolCall piece) {
            arguments.add(piece.partialArguments());
        }

        @Override
        public void onCompleteToolCall(CompleteToolCall call) {
            calls.add(call);
        }

        @Override
        public void onCompleteResponse(ChatResponse complete) {
            response.complete(complete);
        }

        @Override
        public void onError(Throwable error) {
            response.completeExceptionally(error);
        }
    }

    @Test
    void aUsersNameReachesTheModel() {
        assertThat(Requests.message(UserMessage.from("Ann", "hello")).name()).contains("Ann");
    }
}
