package dev.isomer.spark;

import dev.isomer.models.Embedder;
import dev.isomer.models.Pooling;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.spark.plan.Embed;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.apache.spark.ml.Transformer;
import org.apache.spark.ml.param.BooleanParam;
import org.apache.spark.ml.param.IntParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.param.ParamValidators;
import org.apache.spark.ml.util.DefaultParamsReadable;
import org.apache.spark.ml.util.DefaultParamsWritable;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * A stage of an ML pipeline that appends each text's vector, as {@link SparkEmbedder#embed} does. Saving it saves its
 * parameters, and so the model's name, not its weights.
 */
public final class EmbeddingTransformer extends Transformer implements DefaultParamsWritable {
    private static final long serialVersionUID = 1;

    private final String uid;
    private final Param<String> model;
    private final Param<String> revision;
    private final Param<String> inputCol;
    private final Param<String> outputCol;
    private final Param<String> truncatedCol;
    private final IntParam maxTokens;
    private final BooleanParam truncate;
    private final Param<String> pooling;
    private final BooleanParam normalize;

    /** What the last transform shipped, so that fitting and then applying a pipeline load the model once. */
    private transient volatile @Nullable Shipped shipped;

    private record Shipped(List<Object> key, SparkEmbedder embedder) {}

    /** Creates a transformer with a random id. */
    public EmbeddingTransformer() {
        this(Identifiable.randomUID("isomerEmbedding"));
    }

    /** Creates a transformer with the given id, as Spark does to copy or load one. */
    public EmbeddingTransformer(String uid) {
        this.uid = uid;
        model = new Param<>(uid, "model", "The model: a folder or file on the driver, or a hub name. It must be set.");
        revision = new Param<>(uid, "revision", "A hub model's branch, tag or commit. The default is main.");
        inputCol = new Param<>(uid, "inputCol", "The column of texts. The default is text.");
        outputCol = new Param<>(uid, "outputCol", "The new column of vectors. The default is embedding.");
        truncatedCol = new Param<>(
                uid, "truncatedCol", "A new column that says whether each text was cut. By default there is none.");
        maxTokens = new IntParam(
                uid,
                "maxTokens",
                "The tokens at which a text is cut or, if truncate is false, the size of a window.",
                ParamValidators.gt(0));
        truncate = new BooleanParam(
                uid,
                "truncate",
                "Whether a long text is cut. By default it is embedded whole, unless maxTokens is set.");
        pooling = new Param<>(
                uid,
                "pooling",
                "How the tokens' vectors become one, such as mean or cls. The default is the model's own.",
                ParamValidators.inArray(Arrays.stream(Pooling.values())
                        .map(EmbeddingTransformer::name)
                        .toList()));
        normalize = new BooleanParam(
                uid, "normalize", "Whether vectors are scaled to length 1. The default is the model's own.");
        setDefault(inputCol, "text");
        setDefault(outputCol, "embedding");
    }

    /** Returns the reader of saved transformers. */
    public static MLReader<EmbeddingTransformer> read() {
        return new DefaultParamsReadable<EmbeddingTransformer>() {}.read();
    }

    /** Loads a saved transformer. */
    public static EmbeddingTransformer load(String path) {
        return read().load(path);
    }

    @Override
    public String uid() {
        return uid;
    }

    /** The model: a folder or file on the driver, or a hub name. It must be set. */
    public Param<String> model() {
        return model;
    }

    /** Sets {@link #model}. */
    public EmbeddingTransformer setModel(String value) {
        set(model, Objects.requireNonNull(value, "value"));
        return this;
    }

    /** A hub model's branch, tag or commit. The default is main. */
    public Param<String> revision() {
        return revision;
    }

    /** Sets {@link #revision}. */
    public EmbeddingTransformer setRevision(String value) {
        set(revision, Objects.requireNonNull(value, "value"));
        return this;
    }

    /** The column of texts. The default is text. */
    public Param<String> inputCol() {
        return inputCol;
    }

    /** Sets {@link #inputCol}. */
    public EmbeddingTransformer setInputCol(String value) {
        set(inputCol, Objects.requireNonNull(value, "value"));
        return this;
    }

    /** The new column of vectors. The default is embedding. */
    public Param<String> outputCol() {
        return outputCol;
    }

    /** Sets {@link #outputCol}. */
    public EmbeddingTransformer setOutputCol(String value) {
        set(outputCol, Objects.requireNonNull(value, "value"));
        return this;
    }

    /** A new column that says whether each text was cut. By default there is none. */
    public Param<String> truncatedCol() {
        return truncatedCol;
    }

    /** Sets {@link #truncatedCol}. */
    public EmbeddingTransformer setTruncatedCol(String value) {
        set(truncatedCol, Objects.requireNonNull(value, "value"));
        return this;
    }

    /** The tokens at which a text is cut or, if {@link #truncate} is false, the size of a window. */
    public IntParam maxTokens() {
        return maxTokens;
    }

    /** Sets {@link #maxTokens}. */
    public EmbeddingTransformer setMaxTokens(int value) {
        set(maxTokens, value);
        return this;
    }

    /** Whether a long text is cut. By default it is embedded whole, unless {@link #maxTokens} is set. */
    public BooleanParam truncate() {
        return truncate;
    }

    /** Sets {@link #truncate}. */
    public EmbeddingTransformer setTruncate(boolean value) {
        set(truncate, value);
        return this;
    }

    /** How the tokens' vectors become one: the name of a {@link Pooling}, in lower case. The default is the model's own. */
    public Param<String> pooling() {
        return pooling;
    }

    /** Sets {@link #pooling}. */
    public EmbeddingTransformer setPooling(Pooling value) {
        set(pooling, name(value));
        return this;
    }

    private static String name(Pooling way) {
        return way.name().toLowerCase(Locale.ROOT);
    }

    /** Whether vectors are scaled to length 1. The default is the model's own. */
    public BooleanParam normalize() {
        return normalize;
    }

    /** Sets {@link #normalize}. */
    public EmbeddingTransformer setNormalize(boolean value) {
        set(normalize, value);
        return this;
    }

    @Override
    public StructType transformSchema(StructType schema) {
        if (!isDefined(model)) {
            throw invalid("The transformer has no model. Call setModel.");
        }
        String name = getOrDefault(inputCol);
        StructField input = find(schema, name);
        if (input == null) {
            throw invalid(
                    "There is no column " + name + " to embed, only " + Arrays.toString(schema.fieldNames()) + ".");
        } else if (!Embed.takes(input.dataType())) {
            throw invalid("The column " + name + " must be a STRING, but is "
                    + input.dataType().sql() + ".");
        }
        StructType result =
                schema.add(unused(schema, outputCol), Embed.TYPE.apply("vector").dataType(), input.nullable());
        return isDefined(truncatedCol)
                ? result.add(unused(result, truncatedCol), DataTypes.BooleanType, input.nullable())
                : result;
    }

    private static @Nullable StructField find(StructType schema, String name) {
        boolean exact = SQLConf.get().caseSensitiveAnalysis();
        return Arrays.stream(schema.fields())
                .filter(field ->
                        exact ? field.name().equals(name) : field.name().equalsIgnoreCase(name))
                .findFirst()
                .orElse(null);
    }

    private String unused(StructType schema, Param<String> column) {
        String name = getOrDefault(column);
        if (find(schema, name) != null) {
            throw invalid("The column " + name + " already exists. Set another " + column.name() + ".");
        }
        return name;
    }

    private static IsomerException invalid(String message) {
        return new IsomerException(Reason.INVALID_INPUT, message);
    }

    @Override
    public Dataset<Row> transform(Dataset<?> dataset) {
        transformSchema(dataset.schema());
        Column text = functions.col("`" + getOrDefault(inputCol).replace("`", "``") + "`");
        Column result = embedder(dataset.sparkSession()).embedding(text);
        Column all = functions.col("*");
        Column vector = result.getField("vector").as(getOrDefault(outputCol));
        return isDefined(truncatedCol)
                ? dataset.select(all, vector, result.getField("truncated").as(getOrDefault(truncatedCol)))
                : dataset.select(all, vector);
    }

    private SparkEmbedder embedder(SparkSession spark) {
        SparkEmbedder.prepare(spark);
        List<Object> key = List.of(
                spark.sparkContext(),
                get(model),
                get(revision),
                get(maxTokens),
                get(truncate),
                get(pooling),
                get(normalize));
        Shipped last = shipped;
        if (last == null || !last.key().equals(key)) {
            Embedder.Builder builder = Embedder.builder();
            if (isDefined(revision)) {
                builder.revision(getOrDefault(revision));
            }
            if (isDefined(maxTokens)) {
                builder.maxTokens((Integer) getOrDefault(maxTokens));
            }
            if (isDefined(truncate)) {
                builder.truncate((Boolean) getOrDefault(truncate));
            }
            if (isDefined(pooling)) {
                builder.pooling(Pooling.valueOf(getOrDefault(pooling).toUpperCase(Locale.ROOT)));
            }
            if (isDefined(normalize)) {
                builder.normalize((Boolean) getOrDefault(normalize));
            }
            try (Embedder local = builder.load(getOrDefault(model))) {
                last = new Shipped(key, SparkEmbedder.of(spark, local));
            }
            shipped = last;
        }
        return last.embedder();
    }

    @Override
    public EmbeddingTransformer copy(ParamMap extra) {
        EmbeddingTransformer copy = defaultCopy(extra);
        copy.shipped = shipped;
        return copy;
    }
}
