#include "src/base/synonyms.h"

#include "src/base/sizes.h"

#include <stdio.h>
#include <string.h>

/* From LightGBM, XGBoost, CatBoost and scikit-learn. */
static const struct {
    const char *own_name, *others;
} synonyms[] = {
    {"leaves", " num_leaves max_leaves max_leaf_nodes "},
    {"rate", " learning_rate eta lr learning_rate_init shrinkage_rate "},
    {"trees", " n_estimators num_iterations num_boost_round num_round nrounds num_trees rounds "
              "iterations max_iter "},
    {"depth", " max_depth "},
    {"min_leaf", " min_data_in_leaf min_child_samples min_samples_leaf "},
    {"l2", " lambda_l2 reg_lambda lambda l2_leaf_reg l2_regularization "},
    {"rows", " subsample bagging_fraction max_samples "},
    {"columns", " colsample_bytree feature_fraction max_features "},
    {"patience", " early_stopping_rounds early_stopping_round n_iter_no_change "},
    {"hidden", " hidden_layer_sizes "},
    {"epochs", " max_iter num_epochs "},
    {"batch", " batch_size "},
    {"decay", " weight_decay alpha "},
    {"penalty", " alpha "},
    {"iterations", " max_iter "},
    {"gbt", " lightgbm lgbm xgboost xgb catboost gbdt gbm "},
    {"forest", " rf random_forest "},
    {"mlp", " nn neural_network "},
    {"linear", " ridge logistic "},
    {"target", " label label_column "},
    {"loss", " objective loss_function "},
    {"metric", " eval_metric scoring "},
    {"folds", " cv nfold n_splits "},
    {"seed", " random_state random_seed "},
    {"threads", " n_jobs num_threads nthread thread_count "},
    {"categorical", " categorical_feature cat_features "},
    {"monotone", " monotone_constraints "},
    {"weight", " sample_weight weight_column "},
};

bool is_synonym(const char *typed, const char *own_name)
{
    char word[40];
    snprintf(word, sizeof word, " %.37s ", typed);
    for (char *dash = word; (dash = strchr(dash, '-'));)
        *dash = '_';
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (strcmp(synonyms[i].own_name, own_name) == 0)
            return strstr(synonyms[i].others, word) != NULL;
    return false;
}
