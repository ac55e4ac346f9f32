import java.util.Random;
import weka.classifiers.Classifier;
import weka.core.Instance;
import weka.core.Instances;
import weka.core.converters.ConverterUtils.DataSource;

/**
 * Computes the 5-partition vote with Weka's learners at their defaults, and prints the seconds
 * that it took (without start-up and reading) and the fraction of wrong votes.
 *
 * <p>Arguments: an ARFF file whose last column is the class, then classifier names.
 */
public class VoteMatrix {
  static final int PARTITIONS = 5;
  static final int FOLDS = 10;

  public static void main(String[] arguments) throws Exception {
    Instances data = DataSource.read(arguments[0]);
    data.setClassIndex(data.numAttributes() - 1);
    data.randomize(new Random(0));
    // A small vote first, so that the timed one runs compiled code.
    vote(new Instances(data, 0, Math.min(500, data.size())), arguments);
    long start = System.nanoTime();
    double wrong = vote(data, arguments);
    System.out.println((System.nanoTime() - start) / 1e9 + " " + wrong);
  }

  static double vote(Instances data, String[] arguments) throws Exception {
    data.stratify(PARTITIONS);
    long wrong = 0;
    for (int partition = 0; partition < PARTITIONS; partition++) {
      Instances local = data.testCV(PARTITIONS, partition);
      local.stratify(FOLDS);
      for (int i = 1; i < arguments.length; i++) {
        wrong += countWrong(arguments[i], local, data.trainCV(PARTITIONS, partition));
        for (int fold = 0; fold < FOLDS; fold++) {
          wrong += countWrong(arguments[i], local.trainCV(FOLDS, fold), local.testCV(FOLDS, fold));
        }
      }
    }
    return (double) wrong / data.size() / PARTITIONS / (arguments.length - 1);
  }

  static int countWrong(String name, Instances train, Instances test) throws Exception {
    Classifier model = (Classifier) Class.forName(name).getConstructor().newInstance();
    model.buildClassifier(train);
    int wrong = 0;
    for (Instance row : test) {
      if (model.classifyInstance(row) != row.classValue()) wrong++;
    }
    return wrong;
  }
}
