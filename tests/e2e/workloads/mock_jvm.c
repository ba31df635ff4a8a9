/* mock_jvm AGENT: attaches the agent, and counts the capabilities that it asks for needlessly. */
#include <dlfcn.h>
#include <jvmti.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct jvmtiInterface_1_ functions;
static jvmtiEnv environment = &functions;

static jvmtiError JNICALL do_nothing(void)
{
    return JVMTI_ERROR_NONE;
}

static jvmtiError JNICALL get_property(jvmtiEnv *jvmti, const char *name, char **value)
{
    (void)jvmti;
    *value = strcmp(name, "java.vm.name") == 0 ? "OpenJDK 64-Bit Server VM" : "21.0.1+12";
    return JVMTI_ERROR_NONE;
}

static jvmtiError JNICALL add_capabilities(jvmtiEnv *jvmti, const jvmtiCapabilities *wanted)
{
    (void)jvmti;
    jvmtiCapabilities others = *wanted;
    others.can_generate_compiled_method_load_events = 0;
    others.can_get_line_numbers = 0;
    others.can_get_source_file_name = 0;
    int count = 0;
    for (size_t i = 0; i < sizeof(others); i++)
        count += __builtin_popcount(((unsigned char *)&others)[i]);
    printf("other capabilities: %d\n", count);
    return JVMTI_ERROR_NONE;
}

static jint JNICALL get_environment(JavaVM *vm, void **result, jint version)
{
    (void)vm, (void)version;
    *result = &environment;
    return JNI_OK;
}

int main(int argc, char **argv)
{
    void *any = do_nothing;
    for (size_t offset = 0; offset < sizeof(functions); offset += sizeof(any))
        memcpy((char *)&functions + offset, &any, sizeof(any));
    functions.GetSystemProperty = get_property;
    functions.AddCapabilities = add_capabilities;

    const struct JNIInvokeInterface_ invocation = {.GetEnv = get_environment};
    JavaVM vm = &invocation;
    void *agent = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    jint (*on_attach)(JavaVM *, char *, void *) = agent ? dlsym(agent, "Agent_OnAttach") : NULL;
    char options[] = "channel=0123456789abcdef,collector=0";
    return on_attach ? on_attach(&vm, options, NULL) : EXIT_FAILURE;
}
