package dev.isomer.spark;

import static org.apache.spark.sql.functions.array;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.input_file_name;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.max;
import static org.apache.spark.sql.functions.raise_error;
import static org.apache.spark.sql.functions.transform;
import static org.apache.spark.sql.functions.when;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.models.Embedder;
import dev.isomer.models.Pooling;
import dev.isomer.models.SeededEncoder;
import dev.isomer.runtime.IsomerException;
import dev.isomer.spark.executor.ShippedModel;
import dev.isomer.spark.plan.EmbedBatchesExec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.TaskContext$;
import org.apache.spark.TaskContextImpl;
import org.apache.spark.TaskKilledException;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.ml.Pipeline;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.PipelineStage;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.sql.AnalysisException;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import scala.jdk.javaapi.CollectionConverters;

class SparkEmbedderTest {
    private static final int ROWS = 1100;
    private static final Map<String, List<Integer>> EXPECTED = new HashMap<>();

    @TempDir
    static Path folder;

    private static SparkSession spark;
    private static String model;
    private static Embedder local;
    private static SparkEmbedder embedder;
    private static Dataset<Row> corpus;

    /** Null, empty, too long, and then short. */
    private static String text(int id) {
        return switch (id % 10) {
            case 0 -> null;
            case 1 -> "";
            case 2 -> "the sky is blue ".repeat(id < 20 ? 200 : 1);
            default -> "the café ".repeat(id % 3) + id % 10;
        };
    }

    private static List<Integer> bits(List<Float> vector) {
        return vector == null
                ? null
                : vector.stream().map(Float::floatToRawIntBits).toList();
    }

    private static List<Integer> expected(String text) {
        return text == null
                ? null
                : EXPECTED.computeIfAbsent(text, _ -> {
                    float[] vector = local.embed(text).vector();
                    return IntStream.range(0, vector.length)
                            .mapToObj(i -> Float.floatToRawIntBits(vector[i]))
                            .toList();
                });
    }

    private static List<Integer> vector(Row row, String column) {
        return row.isNullAt(row.fieldIndex(column)) ? null : bits(row.getList(row.fieldIndex(column)));
    }

    private static List<Row> checked(Dataset<Row> result, String column) {
        List<Row> rows = result.collectAsList();
        assertThat(rows).isNotEmpty();
        rows.forEach(row -> assertThat(vector(row, column)).isEqualTo(expected(row.getAs("text"))));
        return rows;
    }

    /** Returns a metric's total over the batching operators of a query that has run. */
    private static long counted(Dataset<Row> query, String metric) {
        return counted(query.queryExecution().executedPlan(), metric);
    }

    private static long counted(SparkPlan plan, String metric) {
        List<SparkPlan> below = switch (plan) {
            case AdaptiveSparkPlanExec adaptive -> List.of(adaptive.executedPlan());
            case QueryStageExec stage -> List.of(stage.plan());
            default -> CollectionConverters.asJava(plan.children());
        };
        return (plan instanceof EmbedBatchesExec ? plan.longMetric(metric).value() : 0)
                + below.stream().mapToLong(child -> counted(child, metric)).sum();
    }

    private static Dataset<Row> listed(int rows) {
        return spark.createDataFrame(
                IntStream.range(0, rows)
                        .mapToObj(id -> RowFactory.create(id, text(id), "row " + id))
                        .toList(),
                StructType.fromDDL("id int, text string, other string"));
    }

    @BeforeAll
    static void start() {
        spark = SparkSession.builder()
                .master("local[4]")
                .config("spark.task.cpus", 2)
                .config("spark.ui.enabled", false)
                .config("spark.driver.host", "127.0.0.1")
                .config("spark.driver.bindAddress", "127.0.0.1")
                .config("spark.sql.shuffle.partitions", 2)
                .config("spark.sql.warehouse.dir", folder.resolve("warehouse").toString())
                .getOrCreate();
        model = SeededEncoder.write("bert", folder.resolve("model")).toString();
        local = Embedder.load(model);
        embedder = SparkEmbedder.load(spark, model);
        String file = folder.resolve("corpus").toString();
        listed(ROWS).coalesce(1).write().parquet(file);
        corpus = spark.read().parquet(file);
    }

    @AfterAll
    static void stop() {
        spark.stop();
        local.close();
    }

    @Test
    void aColumnIsEmbeddedInBatchesAndTheRowsStayAsTheyWere() {
        Dataset<Row> result = corpus.select(
                col("*"), embedder.embed(col("text")).as("v"), input_file_name().as("file"));
        List<Row> rows = checked(result, "v");
        assertThat(rows).hasSize(ROWS);
        for (int id = 0; id < ROWS; id++) {
            assertThat(rows.get(id).getInt(0)).isEqualTo(id);
            assertThat(rows.get(id).getString(2)).isEqualTo("row " + id);
            assertThat(rows.get(id).getString(4)).endsWith(".parquet");
        }
        assertThat(counted(result, "batches")).isEqualTo(2);
        assertThat(counted(result, "texts")).isEqualTo(ROWS - ROWS / 10);
        assertThat(counted(result, "truncated")).isZero();
    }

    @Test
    void partitionsChangeNoBit() {
        for (int partitions : List.of(3, 17)) {
            Dataset<Row> result = corpus.repartition(partitions).withColumn("v", embedder.embed(col("text")));
            assertThat(checked(result, "v")).hasSize(ROWS);
            assertThat(counted(result, "batches")).isEqualTo(partitions);
        }
    }

    @Test
    void filtersOnOtherColumnsComeFirstAndNoTextIsEmbeddedTwice() {
        Dataset<Row> result = corpus.withColumn("e", embedder.embedding(col("text")))
                .filter(col("e.tokens").gt(local.maxTokens()).and(col("id").lt(10)))
                .select("text", "e.vector", "e.tokens");
        assertThat(checked(result, "vector"))
                .singleElement()
                .matches(row -> row.getInt(2) == local.embed(text(2)).tokens());
        assertThat(counted(result, "texts")).isEqualTo(9);
        assertThat(result.queryExecution().executedPlan().toString()).doesNotContain("embed(", "other");
    }

    @Test
    void aFiltersOwnConditionIsBatched() {
        Dataset<Row> result = corpus.filter(embedder.embedding(col("text"))
                        .getField("tokens")
                        .gt(local.maxTokens())
                        .and(col("id").lt(30)))
                .select("id");
        assertThat(result.collectAsList()).containsExactly(RowFactory.create(2), RowFactory.create(12));
        assertThat(counted(result, "texts")).isEqualTo(27);
        assertThat(result.queryExecution().executedPlan().toString()).doesNotContain("other");
    }

    @Test
    void textsAreBatchedOnBothSidesOfAnAggregate() {
        Dataset<Row> distinct = corpus.select("text").distinct().withColumn("v", embedder.embed(col("text")));
        assertThat(checked(distinct, "v").size() - 1L).isEqualTo(counted(distinct, "texts"));

        Dataset<Row> longest = corpus.agg(max(embedder.embedding(col("text")).getField("tokens")));
        assertThat(longest.collectAsList())
                .containsExactly(RowFactory.create(local.embed(text(2)).tokens()));
        assertThat(counted(longest, "batches")).isEqualTo(2);
    }

    @Test
    void aGuardAndALambdaAreEvaluatedRowByRowWithTheSameBits() {
        Column failing =
                when(col("id").equalTo(5), raise_error(lit("unguarded"))).otherwise(col("text"));
        Dataset<Row> result = corpus.filter("id < 8")
                .withColumn("guarded", when(col("id").notEqual(5), embedder.embed(failing)))
                .withColumn(
                        "mapped",
                        transform(array(col("text")), (Column text) -> embedder.embed(text))
                                .getItem(0))
                .withColumn("query", embedder.embed(lit("the sky")));
        for (Row row : checked(result, "mapped")) {
            assertThat(vector(row, "guarded")).isEqualTo(row.getInt(0) == 5 ? null : vector(row, "mapped"));
            assertThat(vector(row, "query")).isEqualTo(expected("the sky"));
        }
    }

    @Test
    void executorsNeedNoneOfTheDriversFilesAndTwoModelsStayApart() throws IOException {
        Path gone = SeededEncoder.write("mpnet", folder.resolve("gone"));
        try (Embedder other = Embedder.builder().maxTokens(5).load(gone)) {
            SparkEmbedder shipped = SparkEmbedder.of(spark, other);
            Files.move(gone, folder.resolve("moved"));
            Dataset<Row> result =
                    listed(4).withColumn("v", embedder.embed(col("text"))).withColumn("w", shipped.embed(col("text")));
            assertThat(checked(result, "v").get(2).<Float>getList(4).toArray())
                    .containsExactly(boxed(other.embed(text(2)).vector()));
            assertThat(counted(result, "texts")).isEqualTo(6);
            assertThat(counted(result, "truncated")).isEqualTo(3);
        }
    }

    private static Object[] boxed(float[] vector) {
        return IntStream.range(0, vector.length).mapToObj(i -> vector[i]).toArray();
    }

    @Test
    void aSavedPipelineGivesTheSameBitsAndTheSchemaThatItPromised() throws IOException {
        EmbeddingTransformer stage =
                new EmbeddingTransformer().setModel(model).setOutputCol("v").setTruncatedCol("cut");
        String place = folder.resolve("pipeline").toString();
        new Pipeline().setStages(new PipelineStage[] {stage}).fit(corpus).save(place);
        PipelineModel loaded = PipelineModel.load(place);

        Dataset<Row> result = loaded.transform(listed(10));
        assertThat(result.schema()).isEqualTo(loaded.transformSchema(listed(10).schema()));
        assertThat(checked(result, "v").subList(0, 3))
                .extracting(row -> row.get(4))
                .containsExactly(null, false, false);
        assertThat(counted(result, "texts")).isEqualTo(9);

        EmbeddingTransformer shorter = stage.copy(new ParamMap().put(stage.maxTokens(), 4));
        assertThat(shorter.uid()).isEqualTo(stage.uid());
        assertThat(stage.transform(listed(6)).collectAsList().get(5).getBoolean(4))
                .isFalse();
        assertThat(shorter.transform(listed(6)).collectAsList().get(5).getBoolean(4))
                .isTrue();
    }

    @Test
    void aSavedStageKeepsItsTruncationPoolingAndNormalization() throws IOException {
        String place = folder.resolve("stage").toString();
        new EmbeddingTransformer()
                .setModel(model)
                .setTruncate(true)
                .setPooling(Pooling.LAST_TOKEN)
                .setNormalize(false)
                .save(place);
        Row row = EmbeddingTransformer.load(place)
                .transform(listed(3))
                .collectAsList()
                .get(2);
        try (Embedder same = Embedder.builder()
                .truncate(true)
                .pooling(Pooling.LAST_TOKEN)
                .normalize(false)
                .load(model)) {
            assertThat(row.<Float>getList(row.fieldIndex("embedding")).toArray())
                    .containsExactly(boxed(same.embed(text(2)).vector()));
        }
    }

    @Test
    void mistakesAreRefusedBeforeAnyAction() {
        assertThatThrownBy(() -> corpus.select(embedder.embed(col("id"))))
                .isInstanceOf(AnalysisException.class)
                .hasMessageContaining("embed takes a STRING, but got INT");
        assertThatThrownBy(
                        () -> SparkEmbedder.load(spark, folder.resolve("corpus").toString()))
                .isInstanceOf(IsomerException.class)
                .hasMessageContaining("has no model.safetensors");
        refuses(new EmbeddingTransformer(), "has no model. Call setModel");
        refuses(new EmbeddingTransformer().setModel(folder.resolve("absent").toString()), "does not exist");
        refuses(new EmbeddingTransformer().setModel(model).setInputCol("body"), "no column body to embed");
        refuses(new EmbeddingTransformer().setModel(model).setInputCol("id"), "must be a STRING, but is INT");
        refuses(new EmbeddingTransformer().setModel(model).setOutputCol("Other"), "Other already exists");
        refuses(new EmbeddingTransformer().setModel(model).setMaxTokens(1 << 20), "takes at most");
    }

    private static void refuses(EmbeddingTransformer stage, String message) {
        assertThatThrownBy(() -> stage.transform(corpus))
                .isInstanceOf(IsomerException.class)
                .hasMessageContaining(message);
    }

    @Test
    void aKilledTaskStopsWithinItsBatch() {
        ShippedModel shipped = ShippedModel.of(JavaSparkContext.fromSparkContext(spark.sparkContext()), local);
        TaskContextImpl task = TaskContext$.MODULE$.empty();
        TaskContext$.MODULE$.setTaskContext(task);
        try {
            assertThat(shipped.embed(List.of("the sky"))).hasSize(1);
            task.markInterrupted("no longer wanted");
            assertThatThrownBy(() -> shipped.embed(List.of("the sky"))).isInstanceOf(TaskKilledException.class);
        } finally {
            TaskContext$.MODULE$.unset();
        }
    }
}
