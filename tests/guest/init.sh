#!/bin/busybox sh
# The guest's first process. Runs each case as an ordinary user under each of Yama's settings, and
# sends /out, with all results and output, to the second serial port.
/bin/busybox --install -s /bin
export PATH=/opt/prof/bin:/opt/jre/bin:/bin
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
echo 'user:x:1000:1000::/:/bin/sh' >>/etc/passwd
echo 'user:x:1000:' >>/etc/group
sysctl -w kernel.perf_event_paranoid=4

# In this order, since 3 cannot be undone.
for scope in 1 2 3; do
    sysctl -w kernel.yama.ptrace_scope=$scope
    mkdir /out/$scope
    chown user /out/$scope
    su user -c "cd /out/$scope && PATH=$PATH sh /cases.sh"
done

stty -F /dev/ttyS1 raw
tar -czf - -C /out . >/dev/ttyS1
poweroff -f
