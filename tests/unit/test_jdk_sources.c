/* A JDK's src.zip counts only if it is of the release that was profiled. */
#include "tests/unit/unit.h"

#include <sys/stat.h>

#include "report/source/source_jars.h"
#include "result/vocabulary.h"
#include "tests/unit/result_builder.h"

static bool is_taken(const char *installed, const char *profiled)
{
    BUILDER builder = builder_start(NULL);
    AUTO_FREE char *lib = string_format("%s/lib", builder.dir);
    AUTO_FREE char *zip = string_format("%s/src.zip", lib);
    AUTO_FREE char *jvm = string_format("%s/server/libjvm.so", lib);
    AUTO_FREE char *release = string_format("%s/release", builder.dir);
    assert_int_equal(mkdir(lib, 0700), 0);
    assert_int_equal(mknod(zip, S_IFREG | 0600, 0), 0);
    FILE *file = fopen(release, "w");
    assert_non_null(file);
    fprintf(file, "JAVA_VERSION=\"%s\"\n", installed);
    fclose(file);

    uint32_t process = builder_process(&builder, 200, "java");
    result_writer_fact(builder.writer, process, FACT_JVM_VERSION, profiled);
    SAMPLE(&builder, 1, FRAME(&builder, .name = "JVM_Sleep", .module = jvm));
    builder_finish(&builder, 1000);
    CLEANUP(source_jars_deinit) struct source_jars jars = {0};
    source_jars_add_recorded(&jars, builder.result);
    assert_int_equal(unlink(zip) | unlink(release) | rmdir(lib), 0);
    return jars.list.count > 0;
}

TEST(the_same_release_is_taken)
{
    assert_true(is_taken("17.0.2", "17.0.2+8-86"));
    assert_true(is_taken("21.0.10", "21.0.10-internal-adhoc"));
    assert_true(is_taken("1.8.0_412", "25.412-b08"));
}

TEST(a_release_whose_number_only_starts_alike_is_not)
{
    assert_false(is_taken("17.0.2", "17.0.20+8"));
    assert_false(is_taken("21", "21.0.5+11-LTS"));
    assert_false(is_taken("1.8.0_41", "25.412-b08"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_same_release_is_taken),
        cmocka_unit_test(a_release_whose_number_only_starts_alike_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
