// SPDX-License-Identifier: GPL-2.0-or-later
/* The native methods of Shapes. */
#include <jni.h>
#include <unistd.h>

static volatile jlong sink;

__attribute__((noipa)) static void native_spin(jlong n)
{
	unsigned long x = sink;

	while (n--)
		x = x * 6364136223846793005UL + 1;
	sink = x;
}

/* Nothing here saves rbp, so a look through /proc has to find the caller without it. */
JNIEXPORT void JNICALL Java_Shapes_pause(JNIEnv *java, jclass class)
{
	pause();
}

JNIEXPORT void JNICALL Java_Shapes_down(JNIEnv *java, jclass class, jlong n)
{
	(*java)->CallStaticVoidMethod(java, class,
				      (*java)->GetStaticMethodID(java, class, "up", "(J)V"), n);
	native_spin(n);
	sink++;
}
