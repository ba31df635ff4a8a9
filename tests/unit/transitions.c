#include "tests/unit/transitions.h"

#include "common/alloc.h"
#include "common/cleanup.h"
#include "tests/unit/native_fixture.h"

bool transitions_start(struct stepper *stepper, const char *source, const char *folder)
{
    fixture_run("${JAVA_HOME:+$JAVA_HOME/bin/}javac -d '%s' %s", folder, source);
    const char *home = getenv("JAVA_HOME");
    AUTO_FREE char *java = home ? string_format("%s/bin/java", home) : string_copy("java");
    char *command[] = {java,
                       "-XX:+PerfDisableSharedMem",
                       "-XX:CompileCommand=quiet",
                       "-XX:CompileCommand=exclude,*::interpreted*",
                       "-XX:CompileCommand=dontinline,*::apart*",
                       "-cp",
                       (char *)folder,
                       "Transitions",
                       NULL};
    return stepper_start(stepper, command);
}
