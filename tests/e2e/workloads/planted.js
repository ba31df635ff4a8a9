// planted.js MILLISECONDS: spends that much CPU time in hot(), under caller().

function hot(total) {
    let sum = total;
    for (let i = 0; i < 500000; i++) sum = (sum * 31 + i) | 0;
    return sum;
}

// V8 does not report what it inlines, and inlines nothing through a proxy.
const distantHot = new Proxy(hot, {});
const distantCaller = new Proxy(caller, {});

function caller(total) {
    return distantHot(total) + 1;
}

function main() {
    console.log(String(process.pid));
    const end = process.cpuUsage().user + 1000 * Number(process.argv[2]);
    let total = 0;
    while (process.cpuUsage().user < end) total = distantCaller(total);
}

main();
