/** AwkwardNames: runs Guest with awkward names for its class, its method and its thread. */
public final class AwkwardNames {
    public static void main(String[] args) throws Exception {
        String[] names = {
            "a<&\"\\;,'>b",
            "escape\u001b[31m\nline",
            "nul\0inside",
            "=1+1",
            new String(new char[1000]).replace('\0', 'x'),
            "gr\u00f6\u00dfe\ud83d\ude00",
        };
        ClassFile pattern = ClassFile.of(Guest.class);
        for (String name : names) {
            String className = name.startsWith("=") ? name : "Awkward";
            Budget.inThread(name, pattern.rename("Guest", className).rename("visit", name).load());
        }
    }
}
